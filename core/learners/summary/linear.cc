#include "core/learners/summary/linear.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/kernels/distances.h"
#include "core/learners/summary/ridge_path.h"
#include "core/learners/summary/table.h"

namespace milserve::summary {
namespace {

// Outputs that are solved together, and share their choice of penalty.
constexpr size_t kBatchOutputs = 8;
// The bell curve of the penalties' weights is this many standard errors wide.
constexpr double kTolerance = 0.5;

// Consecutive columns of a summary, centred, and scaled to a total variance of 1.
struct Design {
  Design(const SummaryTable& table, size_t first_column, size_t count, bool standardize)
      : part(table.part), first(first_column), rows(table.columns.rows(), count) {
    const float* const means = part->summary().means().data() + first;
    const std::span deviations(part->summary().deviations().data() + first, count);
    const double typical = MeanOf(std::vector<double>(deviations.begin(), deviations.end()));
    double variance = 1e-20;
    for (const double deviation : deviations) {
      // A column that hardly varies is mostly rounding, and must not be magnified.
      scales.push_back(standardize ? 1 / (deviation + 0.1 * typical + 1e-6) : 1);
      variance += std::pow(deviation * scales.back(), 2);
    }
    for (double& scale : scales) scale /= std::sqrt(variance);
    for (size_t bag = 0; bag < rows.rows(); ++bag) {
      for (size_t i = 0; i < count; ++i) {
        rows.Row(bag)[i] = (table.columns.Row(bag)[first + i] - means[i]) * scales[i];
      }
    }
  }

  // The sum of a path's rows, each times its factor.
  Member Save(const Matrix& path, std::span<const double> factors) const {
    Member member{.shared = {part}};
    v1::SummaryHead& head = *member.data.mutable_summary();
    head.set_first_column(first);
    for (size_t i = 0; i < scales.size(); ++i) {
      double weight = 0;
      for (size_t k = 0; k < factors.size(); ++k) weight += factors[k] * path.Row(k)[i];
      head.add_weights(std::clamp(weight * scales[i], -kMaxCoefficient, kMaxCoefficient));
    }
    return member;
  }

  std::shared_ptr<const v1::SharedPart> part;
  size_t first;
  Matrix rows;
  std::vector<double> scales;
};

// [penalty][bag]. `paths` has one for each fold. Each score is less its mean over the training
// bags, since their mean response says the opposite of a held-out bag's.
std::vector<std::vector<double>> ScoreHeldOut(const Design& design, const Syllabus& syllabus,
                                              std::span<const Matrix> paths) {
  const size_t penalties = paths.front().rows();
  std::vector<std::vector<double>> scores(penalties, std::vector<double>(syllabus.bags()));
  for (size_t fold = 0; fold < syllabus.folds(); ++fold) {
    const std::span<const uint32_t> held_out = syllabus.held_out(fold);
    Matrix table(held_out.size(), penalties);
    Products(design.rows.Take(held_out).view(), PointSet(paths[fold].view()), table.mutable_view());
    for (size_t k = 0; k < penalties; ++k) {
      // All bags' scores add up to 0.
      double shift = 0;
      for (size_t i = 0; i < held_out.size(); ++i) shift += table.Row(i)[k];
      shift /= syllabus.training(fold).size();
      for (size_t i = 0; i < held_out.size(); ++i) scores[k][held_out[i]] = table.Row(i)[k] + shift;
    }
  }
  return scores;
}

class LinearLearner final : public Learner {
 public:
  LinearLearner(Columns columns, size_t landmarks, std::optional<double> penalty)
      : columns_(columns), landmarks_(landmarks), penalty_(penalty) {}

  std::string Describe() const override {
    constexpr const char* kNames[] = {"means", "means and extremes", "distances", "densities"};
    return absl::StrCat("linear, on ", kNames[static_cast<int>(columns_)],
                        landmarks_ > 0 ? absl::StrCat(" at ", landmarks_, " landmarks") : "",
                        penalty_ ? absl::StrCat(", penalty ", *penalty_) : "");
  }

  Traits traits() const override {
    return {.space = landmarks_ > 0 ? Space::kDistances : Space::kFeatures,
            .any_size = columns_ == Columns::kMeans || columns_ == Columns::kDensities};
  }

  Forecast Foresee(const FitSize& size) const override {
    const double width =
        landmarks_ > 0 ? landmarks_ : size.columns * (columns_ == Columns::kRanges ? 3 : 1);
    const double problems = (size.folds + 1) * size.outputs;
    const double steps = std::min({1.0 * kRidgeSteps, width, size.bags});
    const double step =
        size.bags * (2 * width + 60) * (problems + 4) + 5 * steps * width * problems;
    return {.validation = steps * step * kProductSeconds,
            .shared = {SummaryTable::Foresee(size, landmarks_)},
            .scratch_floats = 1.3 * size.bags * width +
                              (size.folds + 1) * std::min<double>(size.outputs, kBatchOutputs) *
                                  (64 * width + 8 * size.bags),
            .model_floats = size.outputs * width};
  }

  absl::Status Prepare(Workspace& space, const Syllabus& /*syllabus*/,
                       Progress progress) const override {
    return SummaryTable::Prepare(space, landmarks_, progress);
  }

  absl::StatusOr<Trial> Validate(const Workspace& space, const Syllabus& syllabus,
                                 Progress progress) const override {
    const SummaryTable& table = *space.shared().summaries.at(landmarks_);
    const size_t all = table.columns.columns();
    const size_t count = columns_ == Columns::kRanges ? all : all / (landmarks_ > 0 ? 2 : 3);
    const Design design(table, columns_ == Columns::kDensities ? count : 0, count,
                        columns_ != Columns::kMeans);
    const size_t outputs = syllabus.outputs();
    Trial trial{{syllabus.folds(), std::vector<Member>(outputs)},
                {outputs, std::vector<double>(syllabus.bags())},
                std::vector<Member>(outputs)};
    const size_t batches = (outputs + kBatchOutputs - 1) / kBatchOutputs;
    MILSERVE_RETURN_IF_ERROR(ParallelFor(batches, [&](size_t batch) {
      MILSERVE_RETURN_IF_ERROR(FitBatch(design, syllabus, batch * outputs / batches,
                                        (batch + 1) * outputs / batches, trial, progress));
      return progress.Advance(1.0 / batches);
    }));
    return trial;
  }

 private:
  std::vector<double> Penalties() const {
    if (penalty_) return {*penalty_};
    return {3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1, 3};
  }

  absl::Status FitBatch(const Design& design, const Syllabus& syllabus, size_t first, size_t end,
                        Trial& trial, Progress progress) const {
    std::vector<RidgeProblem> problems;
    for (size_t output = first; output < end; ++output) {
      for (size_t fold = 0; fold <= syllabus.whole(); ++fold) {
        problems.push_back({std::vector<uint8_t>(syllabus.bags()), syllabus.response(output)});
        for (const uint32_t bag : syllabus.training(fold)) {
          problems.back().used[bag] = syllabus.known(output)[bag];
        }
      }
    }
    const std::vector<double> penalties = Penalties();
    MILSERVE_ASSIGN_OR_RETURN(const std::vector<Matrix> paths,
                              SolveRidgePaths(design.rows.view(), problems, penalties, progress));
    const auto paths_of = [&](size_t output) {
      return std::span(paths).subspan((output - first) * (syllabus.folds() + 1),
                                      syllabus.folds() + 1);
    };
    std::vector<std::vector<std::vector<double>>> scores;
    std::vector<double> merits(penalties.size());
    for (size_t output = first; output < end; ++output) {
      scores.push_back(ScoreHeldOut(design, syllabus, paths_of(output)));
      for (size_t k = 0; k < merits.size(); ++k) {
        merits[k] +=
            std::atanh(0.999 * syllabus.Correlate(output, scores.back()[k])) / (end - first);
      }
    }
    const std::vector<double> weights =
        BellWeights(merits, kTolerance / std::sqrt(syllabus.CountKnown(first)));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (size_t output = first; output < end; ++output) {
      std::vector<double> factors(weights.size());
      for (size_t k = 0; k < factors.size(); ++k) {
        const std::vector<double>& own = scores[output - first][k];
        factors[k] = weights[k] / total / std::max(DeviationOf(own), 1e-4);
        for (size_t bag = 0; bag < own.size(); ++bag)
          trial.scores[output][bag] += factors[k] * own[bag];
      }
      for (size_t fold = 0; fold < syllabus.folds(); ++fold) {
        trial.members[fold][output] = design.Save(paths_of(output)[fold], factors);
      }
      trial.whole[output] = design.Save(paths_of(output).back(), factors);
    }
    return absl::OkStatus();
  }

  Columns columns_;
  size_t landmarks_;
  std::optional<double> penalty_;
};

}  // namespace

LearnerPtr MakeLinearLearner(Columns columns, size_t landmarks, std::optional<double> penalty) {
  return std::make_shared<LinearLearner>(columns, landmarks, penalty);
}

}  // namespace milserve::summary
