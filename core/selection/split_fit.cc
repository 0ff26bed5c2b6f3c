#include "core/selection/split_fit.h"

#include <algorithm>
#include <limits>

#include "core/base/parallel.h"
#include "core/base/status.h"
#include "core/model/member_stack.h"
#include "core/preprocess/kmeans.h"
#include "core/selection/working_set.h"

namespace milserve {
namespace {

using FittedTable = std::vector<std::vector<FittedMember>>;

// Pools a bag, and raises each member's entry of `peaks` to the score of its best instance.
absl::Status PoolWithPeaks(const MemberStack& stack, BagView bag, BagTotals& totals,
                           std::span<float> peaks, Progress progress) {
  constexpr size_t kPieceRows = 384;
  Matrix table(std::min(kPieceRows, bag.rows()), stack.points());
  for (size_t first = 0; first < bag.rows(); first += kPieceRows) {
    const size_t count = std::min(kPieceRows, bag.rows() - first);
    MILSERVE_RETURN_IF_ERROR(stack.Pool(bag.Rows(first, count), totals, &table, progress));
    for (size_t i = 0; i < peaks.size(); ++i) {
      std::vector<float> scores(count);
      stack.member(i).AddInstanceScores(table.view().Slice(0, count), stack.offset(i), 1,
                                        scores.data());
      peaks[i] = std::max(peaks[i], std::ranges::max(scores));
    }
  }
  return absl::OkStatus();
}

// `peaks`, if it is given, is [bag][member].
absl::StatusOr<std::vector<BagTotals>> PoolBags(const MemberStack& stack,
                                                std::span<const BagView> bags, Matrix* peaks,
                                                Progress progress) {
  constexpr size_t kParts = 16;
  std::vector<BagTotals> totals(bags.size(), BagTotals(stack.points()));
  MILSERVE_RETURN_IF_ERROR(ParallelFor(kParts, [&](size_t part) {
    for (size_t bag = part; bag < bags.size(); bag += kParts) {
      if (peaks == nullptr) {
        MILSERVE_RETURN_IF_ERROR(stack.Pool(bags[bag], totals[bag], nullptr, progress));
        continue;
      }
      const std::span own(peaks->Row(bag), peaks->columns());
      std::ranges::fill(own, std::numeric_limits<float>::lowest());
      MILSERVE_RETURN_IF_ERROR(PoolWithPeaks(stack, bags[bag], totals[bag], own, progress));
    }
    return absl::OkStatus();
  }));
  return totals;
}

// Fits the candidates that share one preprocessing.
class PlanFit {
 public:
  struct Inputs {
    const Problem& problem;
    const CandidateTable& table;
    std::span<const uint32_t> train;
    std::span<const BagView> train_views;
    std::span<const BagView> held_out_views;
    const WorkModel& work;
    // One unit of counted work.
    Progress progress;
  };

  PlanFit(const Inputs& inputs, const PreprocessPlan& plan,
          std::shared_ptr<const Preprocessor> preprocessor, ScaledBags bags, Random random)
      : in_(inputs),
        plan_(plan),
        preprocessor_(std::move(preprocessor)),
        bags_(std::move(bags)),
        random_(random) {}

  absl::Status Run(FittedTable& out) {
    MILSERVE_RETURN_IF_ERROR(FindCentres());
    return ParallelFor(in_.table.size(), [&](size_t score) { return FitScore(score, out[score]); });
  }

 private:
  static StartPlan CentresOf(const Candidate& candidate) {
    StartPlan start = candidate.learner->start();
    start.witnesses = 0;
    return start;
  }

  // k-means reads no labels, so all classes and widths share it.
  absl::Status FindCentres() {
    for (const std::vector<Candidate>& candidates : in_.table) {
      for (const Candidate& candidate : candidates) {
        if (candidate.preprocess == plan_ &&
            std::ranges::count(starts_, CentresOf(candidate)) == 0) {
          starts_.push_back(CentresOf(candidate));
        }
      }
    }
    centres_.resize(starts_.size());
    return ParallelFor(starts_.size(), [&](size_t i) {
      if (starts_[i].centres == 0) return absl::OkStatus();
      MILSERVE_ASSIGN_OR_RETURN(centres_[i],
                                KMeans(bags_.rows(), starts_[i].centres, starts_[i].restarts,
                                       random_.Fork(0).Fork(starts_[i].variant), in_.progress));
      return absl::OkStatus();
    });
  }

  absl::Status FitScore(size_t score, std::vector<FittedMember>& out) const {
    std::vector<const Candidate*> candidates;
    std::vector<FittedMember*> results;
    for (size_t i = 0; i < out.size(); ++i) {
      if (in_.table[score][i].preprocess != plan_) continue;
      candidates.push_back(&in_.table[score][i]);
      results.push_back(&out[i]);
    }
    if (candidates.empty()) return absl::OkStatus();
    const BinaryLabels labels =
        BinaryLabels::Create(in_.problem.classes.Targets(score, in_.train), in_.problem.balanced);
    MILSERVE_ASSIGN_OR_RETURN(std::vector<MemberPtr> members, FitMembers(candidates, labels));
    if (!bags_.complete()) MILSERVE_RETURN_IF_ERROR(RefitHeads(candidates, labels, members));
    for (size_t i = 0; i < members.size(); ++i) *results[i] = {preprocessor_, members[i]};
    if (in_.held_out_views.empty()) return absl::OkStatus();

    const MemberStack stack(preprocessor_, members);
    Matrix peaks(in_.held_out_views.size(), members.size());
    MILSERVE_ASSIGN_OR_RETURN(const auto totals,
                              PoolBags(stack, in_.held_out_views, &peaks, in_.progress));
    for (size_t i = 0; i < members.size(); ++i) {
      double mean = 0;
      for (size_t bag = 0; bag < peaks.rows(); ++bag)
        mean += 1.0 * peaks.Row(bag)[i] / peaks.rows();
      for (size_t bag = 0; bag < peaks.rows(); ++bag)
        results[i]->held_out.peaks.push_back(peaks.Row(bag)[i] - mean);
      for (const BagTotals& bag : totals) {
        const Pooled pooled = stack.View(bag, i);
        const std::vector<double> scores = candidates[i]->learner->searches_stages()
                                               ? members[i]->StageScores(pooled)
                                               : std::vector{members[i]->Score(pooled)};
        auto& stages = results[i]->held_out.stages;
        stages.resize(scores.size());
        for (size_t stage = 0; stage < scores.size(); ++stage)
          stages[stage].push_back(scores[stage]);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<MemberPtr>> FitMembers(const std::vector<const Candidate*>& candidates,
                                                    const BinaryLabels& labels) const {
    std::vector<uint32_t> ranked;
    if (std::ranges::any_of(candidates,
                            [](const Candidate* c) { return c->learner->start().witnesses > 0; })) {
      MILSERVE_ASSIGN_OR_RETURN(ranked,
                                RankWitnesses(bags_, labels, random_.Fork(1), in_.progress));
    }
    std::vector<MemberPtr> members(candidates.size());
    MILSERVE_RETURN_IF_ERROR(ParallelFor(candidates.size(), [&](size_t i) {
      const Candidate& candidate = *candidates[i];
      const StartPlan plan = candidate.learner->start();
      const Matrix& centres =
          centres_[std::ranges::find(starts_, CentresOf(candidate)) - starts_.begin()];
      MILSERVE_ASSIGN_OR_RETURN(
          const Matrix start,
          AddWitnesses(centres, bags_, ranked, plan.witnesses, random_.Fork(2).Fork(plan.variant)));
      MILSERVE_ASSIGN_OR_RETURN(
          members[i], candidate.learner->Fit(bags_, labels, start,
                                             in_.progress.Part(in_.work.OfFit(candidate))));
      return absl::OkStatus();
    }));
    return members;
  }

  absl::Status RefitHeads(const std::vector<const Candidate*>& candidates,
                          const BinaryLabels& labels, std::vector<MemberPtr>& members) const {
    const MemberStack stack(preprocessor_, members);
    MILSERVE_ASSIGN_OR_RETURN(const auto totals,
                              PoolBags(stack, in_.train_views, nullptr, in_.progress));
    return ParallelFor(members.size(), [&](size_t i) {
      std::vector<Pooled> pooled;
      pooled.reserve(totals.size());
      for (const BagTotals& bag : totals) pooled.push_back(stack.View(bag, i));
      MILSERVE_ASSIGN_OR_RETURN(
          members[i], candidates[i]->learner->Refit(stack.member(i), pooled, labels, in_.progress));
      return absl::OkStatus();
    });
  }

  const Inputs& in_;
  PreprocessPlan plan_;
  std::shared_ptr<const Preprocessor> preprocessor_;
  ScaledBags bags_;
  Random random_;
  std::vector<StartPlan> starts_;
  std::vector<Matrix> centres_;
};

}  // namespace

absl::StatusOr<FittedTable> FitSplit(const Problem& problem, const CandidateTable& table,
                                     std::span<const uint32_t> train,
                                     std::span<const uint32_t> held_out, Random random,
                                     Progress progress) {
  const std::vector<BagView> views = problem.data.Views(train);
  const std::vector<BagView> held_out_views = problem.data.Views(held_out);
  const WorkModel work(views);
  const PlanFit::Inputs inputs{
      problem, table, train, views, held_out_views, work, progress.Part(1 / work.Total(table))};
  std::vector<uint32_t> labels;
  labels.reserve(train.size());
  for (const uint32_t bag : train) labels.push_back(problem.classes.of_bag[bag]);
  FittedTable fitted;
  for (const std::vector<Candidate>& candidates : table) fitted.emplace_back(candidates.size());

  MILSERVE_ASSIGN_OR_RETURN(const ColumnMoments moments, ComputeMoments(views, progress));
  const size_t rows_per_bag = WorkingSetSize::Of(views, problem.data.features()).rows_per_bag;
  const std::vector<PreprocessPlan> plans = PlansOf(table);
  // One at a time, so that only one working set is in memory.
  for (const PreprocessPlan& plan : plans) {
    const Random own = random.Fork(plan.scaling);
    MILSERVE_ASSIGN_OR_RETURN(Preprocessor made,
                              FitPreprocessor(views, moments, plan, own.Fork(0), progress));
    const auto preprocessor = std::make_shared<const Preprocessor>(std::move(made));
    MILSERVE_ASSIGN_OR_RETURN(
        ScaledBags bags, MakeWorkingSet(views, labels, problem.classes.names.size(), *preprocessor,
                                        rows_per_bag, own.Fork(1), progress));
    const double preparation = work.OfPreparation(table) / plans.size();
    MILSERVE_RETURN_IF_ERROR(inputs.progress.Advance(preparation / 2));
    MILSERVE_RETURN_IF_ERROR(
        PlanFit(inputs, plan, preprocessor, std::move(bags), own.Fork(2)).Run(fitted));
    MILSERVE_RETURN_IF_ERROR(inputs.progress.Advance(preparation / 2));
  }
  return fitted;
}

absl::StatusOr<OutOfFold> CrossValidate(const Problem& problem,
                                        const std::vector<Candidate>& candidates,
                                        std::span<const uint32_t> bags,
                                        std::span<const uint32_t> fold_of, Random random,
                                        Progress progress) {
  const size_t folds = std::ranges::max(fold_of) + 1;
  const CandidateTable table(problem.classes.scores(), candidates);
  OutOfFold result(table.size(), std::vector<HeldOutScores>(candidates.size()));
  for (std::vector<HeldOutScores>& score : result) {
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Learner& learner = *candidates[i].learner;
      score[i].peaks.resize(bags.size());
      score[i].stages.assign(learner.searches_stages() ? learner.points() : 1, score[i].peaks);
    }
  }
  const auto run_fold = [&](size_t fold) {
    BagIndexes train;
    BagIndexes held_out;
    std::vector<size_t> positions;
    for (size_t i = 0; i < bags.size(); ++i) {
      (fold_of[i] == fold ? held_out : train).push_back(bags[i]);
      if (fold_of[i] == fold) positions.push_back(i);
    }
    MILSERVE_ASSIGN_OR_RETURN(
        const FittedTable fitted,
        FitSplit(problem, table, train, held_out, random.Fork(fold), progress.Part(1.0 / folds)));
    for (size_t score = 0; score < table.size(); ++score) {
      for (size_t i = 0; i < candidates.size(); ++i) {
        const HeldOutScores& own = fitted[score][i].held_out;
        for (size_t bag = 0; bag < positions.size(); ++bag) {
          result[score][i].peaks[positions[bag]] = own.peaks[bag];
          for (size_t stage = 0; stage < own.stages.size(); ++stage)
            result[score][i].stages[stage][positions[bag]] = own.stages[stage][bag];
        }
      }
    }
    return absl::OkStatus();
  };
  // Each running fold holds a working set, so large data takes them one at a time.
  const size_t lanes =
      WorkModel(problem.data.Views(bags)).complete() ? std::min<size_t>(folds, 5) : 1;
  MILSERVE_RETURN_IF_ERROR(ParallelFor(lanes, [&](size_t lane) {
    for (size_t fold = lane; fold < folds; fold += lanes) MILSERVE_RETURN_IF_ERROR(run_fold(fold));
    return absl::OkStatus();
  }));
  return result;
}

}  // namespace milserve
