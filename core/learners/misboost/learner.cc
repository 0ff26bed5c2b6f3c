#include "core/learners/misboost/learner.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/kernels/training.h"
#include "core/learners/minimize.h"
#include "core/learners/misboost/member.h"
#include "core/learners/misboost/prototype_loss.h"

namespace milserve::misboost {
namespace {

// A prototype is refined on this many instances of each bag, those nearest to its start,
// wherever that leaves out most of them. Its vote is still fitted on all.
constexpr size_t kNeighbours = 12;

struct FittedVote {
  Vote vote;
  double error;
  // The standard deviation of the bags' distances.
  double spread;
};

// What the next vote should fit, given the scores of those before it.
class Boosting {
 public:
  explicit Boosting(const Objective& objective)
      : objective_(objective),
        scores_(objective.size()),
        signs_(objective.size()),
        weights_(objective.size()) {
    objective_.Boost(scores_, {}, signs_, weights_);
  }

  std::span<const float> signs() const { return signs_; }
  std::span<const float> weights() const { return weights_; }

  // The best vote on each column of distances[bag][k].
  std::vector<FittedVote> FitColumns(const Matrix& distances) const {
    constexpr size_t kSteps = 8;
    Matrix fits(kVoteRows, distances.columns());
    FitVotes(distances.view(), signs_.data(), weights_.data(), kSteps, fits.mutable_view());
    std::vector<FittedVote> votes;
    for (size_t k = 0; k < distances.columns(); ++k) {
      const Vote vote{fits.Row(kBeta0)[k], fits.Row(kBeta1)[k]};
      const bool usable = std::abs(vote.beta0) + std::abs(vote.beta1) <= kMaxCoefficient;
      // A vote of zero misses no bag by more than 1.
      votes.push_back({usable ? vote : Vote(), usable ? fits.Row(kVoteError)[k] : 1,
                       fits.Row(kDistanceSpread)[k]});
    }
    return votes;
  }

  // Adds a vote on the given column to the scores.
  void Reweigh(const Matrix& distances, size_t column, Vote vote) {
    std::vector<double> step(scores_.size());
    for (size_t bag = 0; bag < scores_.size(); ++bag) {
      scores_[bag] += step[bag] = 2 * vote.At(distances.Row(bag)[column]);
    }
    objective_.Boost(scores_, step, signs_, weights_);
  }

 private:
  const Objective& objective_;
  std::vector<double> scores_;
  std::vector<float> signs_;
  std::vector<float> weights_;
};

class MisBoostLearner final : public PointLearner {
 public:
  explicit MisBoostLearner(const Options& options)
      : PointLearner(options.optional, options.directed), options_(options) {}

  std::string Describe() const override {
    return absl::StrCat("MIS-Boost, ", options_.search_rounds ? "up to " : "", options_.rounds,
                        " rounds, ", options_.refined, " of ", options_.starts,
                        " starts refined by ", options_.steps, " steps, sharpness ",
                        options_.sharpness, ", ", NameOf(options_.start), " start");
  }

  StartPlan start() const override {
    const size_t witnesses = options_.start != Start::kKMeans ? (options_.starts + 1) / 2 : 0;
    return {.centres = options_.starts - witnesses,
            .witnesses = witnesses,
            .variant = options_.variant,
            .searched = options_.start == Start::kSuspects};
  }

  size_t points() const override { return options_.rounds; }

  double Work(const FitSize& size) const override {
    const double rows = UsesNeighbours(size.rows, size.bags) ? size.bags * kNeighbours : size.rows;
    const double evaluation = rows * (size.columns + 60) * 8e-11 + size.bags * 1e-8;
    const double refinements =
        std::min(options_.refined, options_.starts) * (options_.tolerance ? 5 : 1);
    const double screening =
        size.bags * (options_.starts + 32) * 8e-9 + size.rows * size.columns * 4e-10;
    return options_.rounds * (refinements * (options_.steps + 4) * evaluation + screening);
  }

  absl::StatusOr<PointMemberPtr> Fit(const ScaledBags& bags, const Objective& objective,
                                     const Matrix& start, Progress progress) const override {
    const Matrix table = bags.DistancesTo(start.view());
    Boosting boosting(objective);
    Matrix prototypes(options_.rounds, start.columns());
    std::vector<Vote> votes;
    const bool local = UsesNeighbours(bags.rows().rows(), bags.size());
    std::vector<std::vector<uint32_t>> neighbours(start.rows());
    for (size_t round = 0; round < options_.rounds; ++round) {
      const std::vector<FittedVote> screened = boosting.FitColumns(table);
      std::vector<uint32_t> best(screened.size());
      std::iota(best.begin(), best.end(), 0);
      std::ranges::stable_sort(best, {}, [&](uint32_t k) { return screened[k].error; });
      best.resize(std::min(best.size(), options_.refined));

      Matrix moved(best.size(), start.columns());
      MILSERVE_RETURN_IF_ERROR(ParallelFor(best.size(), [&](size_t i) {
        Matrix prototype = start.Take({&best[i], 1});
        std::vector<uint32_t>& near = neighbours[best[i]];
        if (local && near.empty()) near = bags.NearestRows(prototype.Row(0), kNeighbours);
        const std::optional<ScaledBags> subset =
            local ? std::optional(bags.Subset(near)) : std::nullopt;
        MILSERVE_RETURN_IF_ERROR(
            Refine(local ? *subset : bags, boosting, screened[best[i]], prototype, progress));
        moved.SetRow(i, prototype.Row(0));
        return absl::OkStatus();
      }));

      const Matrix distances = bags.DistancesTo(moved.view());
      const std::vector<FittedVote> fits = boosting.FitColumns(distances);
      const size_t winner = std::ranges::min_element(fits, {}, &FittedVote::error) - fits.begin();
      prototypes.SetRow(round, moved.Row(winner));
      votes.push_back(fits[winner].vote);
      boosting.Reweigh(distances, winner, votes.back());
      MILSERVE_RETURN_IF_ERROR(progress.Advance(1.0 / options_.rounds));
    }
    return std::make_shared<MisBoostMember>(std::move(prototypes), std::move(votes));
  }

  absl::StatusOr<PointMemberPtr> Refit(const PointMember& member, std::span<const Pooled> bags,
                                       const Objective& objective,
                                       Progress progress) const override {
    Boosting boosting(objective);
    Matrix distances(bags.size(), 1);
    std::vector<Vote> votes;
    for (size_t k = 0; k < member.points().rows(); ++k) {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      for (size_t bag = 0; bag < bags.size(); ++bag)
        *distances.Row(bag) = std::sqrt(bags[bag].nearest[k]);
      votes.push_back(boosting.FitColumns(distances).front().vote);
      boosting.Reweigh(distances, 0, votes.back());
    }
    return std::make_shared<MisBoostMember>(member.points(), std::move(votes));
  }

  size_t stages() const override { return options_.search_rounds ? options_.rounds : 0; }

  LearnerPtr StopAt(size_t stage) const override {
    Options options = options_;
    options.rounds = stage + 1;
    options.search_rounds = false;
    return MakeLearner(options);
  }

 private:
  bool UsesNeighbours(double rows, double bags) const {
    return !options_.tolerance && rows > 2 * kNeighbours * bags;
  }

  // Moves the prototype under a fixed vote. With a tolerance, then fits the vote again
  // and repeats, as the paper does.
  absl::Status Refine(const ScaledBags& bags, const Boosting& boosting, FittedVote fit,
                      Matrix& prototype, Progress progress) const {
    constexpr size_t kMaxAlternations = 100;
    PrototypeLoss loss(bags, boosting.signs(), boosting.weights());
    const auto under_vote = [&](const Matrix& at, Matrix& gradient) -> absl::StatusOr<double> {
      MILSERVE_RETURN_IF_ERROR(progress.Check());
      return loss.Evaluate(at, fit.vote, options_.sharpness / fit.spread, gradient);
    };
    for (size_t alternation = 0; alternation < kMaxAlternations; ++alternation) {
      MILSERVE_RETURN_IF_ERROR(Minimize(under_vote, options_.steps, bags.unit(), prototype));
      if (!options_.tolerance) break;
      const double before = fit.error;
      fit = boosting.FitColumns(bags.DistancesTo(prototype.view())).front();
      if (before - fit.error < *options_.tolerance) break;
    }
    return absl::OkStatus();
  }

  Options options_;
};

}  // namespace

LearnerPtr MakeLearner(const Options& options) {
  return std::make_shared<MisBoostLearner>(options);
}

}  // namespace milserve::misboost
