#include "core/learners/search/first_guesses.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/kernels/distances.h"

namespace milserve::search {
namespace {

enum class Side : uint8_t { kUnknown, kLow, kHigh };

class Guesser {
 public:
  Guesser(const Workspace& space, const Syllabus& syllabus, size_t output, bool lowers,
          Progress progress)
      : space_(space), syllabus_(syllabus), survey_(*space.shared().survey), progress_(progress) {
    for (const uint32_t bag : survey_.bags) {
      const bool high = (syllabus.response(output)[bag] > 0) != lowers;
      sides_.push_back(!syllabus.known(output)[bag] ? Side::kUnknown
                       : high                       ? Side::kHigh
                                                    : Side::kLow);
      size_t& fold = fold_of_.emplace_back(0);
      while (!std::ranges::binary_search(syllabus.held_out(fold), bag)) ++fold;
    }
  }

  absl::StatusOr<std::vector<std::vector<Suspects>>> Run() {
    const size_t folds = syllabus_.folds();
    for (size_t fold = 0; fold < folds; ++fold) {
      MILSERVE_ASSIGN_OR_RETURN(const Matrix bank, LowInstances(fold));
      banks_.emplace_back(bank.view());
      landmarks_.push_back(TellingLandmark(fold));
    }
    std::vector<std::vector<Suspects>> by_bag(sides_.size());
    MILSERVE_RETURN_IF_ERROR(ParallelForMany(sides_.size(), [&](size_t i) {
      by_bag[i].assign(folds, {survey_.bags[i], sides_[i] == Side::kHigh, survey_.unusual[i]});
      if (sides_[i] == Side::kHigh) MILSERVE_RETURN_IF_ERROR(GuessNovel(i, by_bag[i]));
      return LeadWithNearest(i, by_bag[i]);
    }));
    std::vector<std::vector<Suspects>> by_fold(folds);
    for (size_t fold = 0; fold < folds; ++fold) {
      for (size_t i = 0; i < sides_.size(); ++i) {
        if (Teaches(fold, i)) by_fold[fold].push_back(std::move(by_bag[i][fold]));
      }
    }
    return by_fold;
  }

 private:
  bool Teaches(size_t fold, size_t i) const {
    return sides_[i] != Side::kUnknown && fold_of_[i] != fold;
  }

  // Unusual and random ones, of the low bags that the fold holds out.
  absl::StatusOr<Matrix> LowInstances(size_t fold) const {
    constexpr size_t kBankRows = 5000;
    const size_t each = kBankRows / std::max<size_t>(std::ranges::count(sides_, Side::kLow), 1) + 1;
    std::vector<Pick> picks;
    std::vector<uint32_t> sampled;
    for (size_t i = 0; i < sides_.size(); ++i) {
      if (sides_[i] != Side::kLow || fold_of_[i] != fold) continue;
      picks.push_back({survey_.bags[i], survey_.unusual[i].First(each)});
      const uint32_t end =
          std::min<size_t>(survey_.sample_starts[i] + each / 2, survey_.sample_starts[i + 1]);
      for (uint32_t row = survey_.sample_starts[i]; row < end; ++row) sampled.push_back(row);
    }
    MILSERVE_ASSIGN_OR_RETURN(const Matrix unusual, Gather(space_, picks));
    return Matrix::Stacked(unusual, survey_.sample.Take(sampled));
  }

  // By a rank-sum test, at a level of about 10% for all landmarks together.
  std::optional<uint32_t> TellingLandmark(size_t fold) const {
    std::vector<uint32_t> bags;
    std::vector<double> highs;
    for (uint32_t i = 0; i < sides_.size(); ++i) {
      if (!Teaches(fold, i)) continue;
      bags.push_back(i);
      highs.push_back(sides_[i] == Side::kHigh);
    }
    const double share = MeanOf(highs);
    std::vector<float> weights(bags.size());
    for (size_t i = 0; i < bags.size(); ++i) weights[i] = share - highs[i];
    const size_t count = survey_.landmarks.rows();
    Floats sums(Padded(count));
    AddScaledRows(survey_.ranks.view(), bags, weights.data(), sums.data());
    for (size_t k = 0; k < count; ++k) {
      if (fold_of_[survey_.owners[k]] == fold) sums[k] = 0;
    }
    const auto best = std::max_element(sums.begin(), sums.begin() + static_cast<ptrdiff_t>(count));
    const double error = std::sqrt(bags.size() * share * (1 - share) / 12);
    if (*best <= error * std::sqrt(2 * std::log(count))) return std::nullopt;
    return best - sums.begin();
  }

  absl::Status GuessNovel(size_t i, std::vector<Suspects>& by_fold) const {
    MILSERVE_RETURN_IF_ERROR(progress_.Check());
    const std::vector<uint32_t>& unusual = survey_.unusual[i].rows;
    MILSERVE_ASSIGN_OR_RETURN(const Matrix rows,
                              Gather(space_, std::array{Pick{survey_.bags[i], unusual}}));
    std::vector<float> norms(rows.rows());
    SquaredNorms(rows.view(), norms.data());
    std::vector novelty(by_fold.size(),
                        std::vector(rows.rows(), std::numeric_limits<float>::max()));
    std::vector<float> least(rows.rows());
    std::vector<uint32_t> unused(rows.rows());
    for (size_t bank = 0; bank < banks_.size(); ++bank) {
      if (banks_[bank].size() == 0) continue;
      FindNearest(rows.view(), norms.data(), banks_[bank], least.data(), unused.data());
      for (size_t fold = 0; fold < by_fold.size(); ++fold) {
        if (fold != bank)
          std::ranges::transform(novelty[fold], least, novelty[fold].begin(), std::ranges::min);
      }
    }
    for (size_t fold = 0; fold < by_fold.size(); ++fold) {
      by_fold[fold].best = Shortlist::Best(unusual, novelty[fold], unusual.size());
      by_fold[fold].guesses = (unusual.size() + 15) / 16;
    }
    return absl::OkStatus();
  }

  // In the bags that come nearer to a fold's landmark than most, the nearest instance takes the
  // place of the guesses. In low bags it is the first look-alike.
  absl::Status LeadWithNearest(size_t i, std::vector<Suspects>& by_fold) const {
    std::vector<size_t> folds;
    std::vector<uint32_t> landmarks;
    for (size_t fold = 0; fold < by_fold.size(); ++fold) {
      if (!Teaches(fold, i) || !landmarks_[fold]) continue;
      if (sides_[i] == Side::kHigh && survey_.ranks.Row(i)[*landmarks_[fold]] > -0.15F) continue;
      folds.push_back(fold);
      landmarks.push_back(*landmarks_[fold]);
    }
    if (folds.empty()) return absl::OkStatus();
    const auto closeness = [&](Rows rows, const float* norms, MutableRows out) {
      for (size_t k = 0; k < folds.size(); ++k) {
        SquaredDistancesToPoint(rows, norms, survey_.landmarks.Row(landmarks[k]), out.Row(k));
        std::transform(out.Row(k), out.Row(k) + rows.rows, out.Row(k), std::negate());
      }
    };
    MILSERVE_ASSIGN_OR_RETURN(
        const std::vector<Shortlist> nearest,
        ShortlistBag(space_, survey_.bags[i], folds.size(), closeness, progress_));
    for (size_t k = 0; k < folds.size(); ++k) {
      Suspects& own = by_fold[folds[k]];
      std::fill_n(own.best.rows.begin(), std::max<size_t>(own.guesses, 1), nearest[k].rows.front());
    }
    return absl::OkStatus();
  }

  const Workspace& space_;
  const Syllabus& syllabus_;
  const Survey& survey_;
  Progress progress_;
  // For each bag of the survey.
  std::vector<Side> sides_;
  std::vector<size_t> fold_of_;
  // For each fold.
  std::vector<PointSet> banks_;
  std::vector<std::optional<uint32_t>> landmarks_;
};

}  // namespace

absl::StatusOr<std::vector<std::vector<Suspects>>> FirstGuesses(const Workspace& space,
                                                                const Syllabus& syllabus,
                                                                size_t output, bool lowers,
                                                                Progress progress) {
  return Guesser(space, syllabus, output, lowers, progress).Run();
}

}  // namespace milserve::search
