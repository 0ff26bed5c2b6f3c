#include "core/selection/training_split.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/model/member_stack.h"

namespace milserve {
namespace {

// The members that some mixes have in one fold, by preprocessing.
class FoldModel {
 public:
  struct Use {
    size_t mix;
    const Ingredient* ingredient;
  };

  absl::Status AddStack(const std::shared_ptr<const Preprocessor>& preprocessor,
                        const std::vector<Use>& uses, size_t fold) {
    std::vector<const Member*> members;
    members.reserve(uses.size());
    for (const auto& [mix, ingredient] : uses) {
      members.push_back(&ingredient->source->trial.members[fold][ingredient->output]);
    }
    MILSERVE_ASSIGN_OR_RETURN(MemberStack stack, MemberStack::Create(preprocessor, members));
    stacks_.emplace_back(std::move(stack), uses);
    return absl::OkStatus();
  }

  // Fills entry `position` of each mix's lists, whose extremes begin at infinity.
  absl::Status Score(BagView bag, size_t position, std::vector<HeldOutScores>& out,
                     Progress progress) const {
    constexpr size_t kPieceRows = 4096;
    std::vector<BagTotals> totals;
    std::vector<const BagScan*> scans;
    for (const auto& [stack, uses] : stacks_) {
      scans.push_back(&stack.scan());
      totals.push_back(stack.scan().Start());
    }
    for (size_t first = 0; first < bag.rows(); first += kPieceRows) {
      const BagView piece = bag.Rows(first, std::min(kPieceRows, bag.rows() - first));
      Matrix scores(out.size(), piece.rows());
      const auto visit = [&](size_t scan, size_t scorer, const Tile& tile, size_t row) {
        const auto& [stack, uses] = stacks_[scan];
        for (size_t member = 0; member < uses.size(); ++member) {
          stack.AddInstanceScores(scorer, tile, member, uses[member].ingredient->weight,
                                  scores.Row(uses[member].mix) + row);
        }
      };
      MILSERVE_RETURN_IF_ERROR(BagScan::Add(scans, piece, totals, visit, progress));
      for (size_t mix = 0; mix < out.size(); ++mix) {
        const auto [low, high] = std::ranges::minmax(std::span(scores.Row(mix), piece.rows()));
        out[mix].lows[position] = std::min<double>(out[mix].lows[position], low);
        out[mix].highs[position] = std::max<double>(out[mix].highs[position], high);
      }
    }
    for (size_t i = 0; i < stacks_.size(); ++i) AddScores(i, totals[i], position, out);
    return absl::OkStatus();
  }

 private:
  void AddScores(size_t index, const BagTotals& totals, size_t position,
                 std::vector<HeldOutScores>& out) const {
    const auto& [stack, uses] = stacks_[index];
    const std::vector<double> scores = stack.Scores(totals);
    for (size_t member = 0; member < uses.size(); ++member) {
      out[uses[member].mix].scores[position] += uses[member].ingredient->weight * scores[member];
    }
  }

  std::vector<std::pair<MemberStack, std::vector<Use>>> stacks_;
};

// From one member, for the members that an output would have.
absl::StatusOr<std::vector<ServingCost>> ServingCostsOf(const Validated& one,
                                                        const Workspace& space) {
  const Member* const member = &one.trial.members.front().front();
  MILSERVE_ASSIGN_OR_RETURN(const MemberStack stack,
                            MemberStack::Create(space.preprocessor(), {&member, 1}));
  const Preprocessor* const preprocessor = space.preprocessor().get();
  const size_t work = stack.scan().scorer(0).work_per_row();
  return std::vector<ServingCost>{
      {preprocessor, nullptr, preprocessor->work_per_row()},
      member->shared.empty()
          ? ServingCost{preprocessor, one.candidate.learner.get(), work * one.trial.members.size()}
          : ServingCost{preprocessor, member->shared.front().get(), work}};
}

}  // namespace

double Validated::Merit(const Syllabus& syllabus, size_t output) const {
  // The fewer the bags, the more the folds' members differ, and the more their mean gains.
  const double gain = trial.whole.empty() ? std::min(0.25, 40.0 / syllabus.CountKnown(output)) : 0;
  return syllabus.Merit(output, held_out[output].scores) * (1 + gain);
}

TrainingSplit::TrainingSplit(const DataSet& data, const Targets& targets,
                             std::span<const uint32_t> bags, Random random)
    : views_(data.Views(bags)), stratum_count_(targets.strata()), random_(random) {
  for (const uint32_t bag : bags) strata_.push_back(targets.stratum(bag));
}

size_t TrainingSplit::IndexOf(const PreprocessPlan& plan) const {
  return std::ranges::find(plans_, plan) - plans_.begin();
}

absl::Status TrainingSplit::AddWorkspaces(std::span<const PreprocessPlan> plans,
                                          Progress progress) {
  std::vector<PreprocessPlan> added;
  for (const PreprocessPlan& plan : plans) {
    if (IndexOf(plan) == plans_.size() && std::ranges::count(added, plan) == 0)
      added.push_back(plan);
    if (moments_.contains(plan.outliers)) continue;
    MILSERVE_ASSIGN_OR_RETURN(moments_[plan.outliers],
                              ComputeMoments(views_, plan.outliers, progress));
  }
  std::vector<std::shared_ptr<const Preprocessor>> fitted(added.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(added.size(), [&](size_t i) {
    MILSERVE_ASSIGN_OR_RETURN(Preprocessor made,
                              FitPreprocessor(views_, moments_.at(added[i].outliers), added[i],
                                              random_.Fork(added[i].scaling).Fork(0), progress));
    fitted[i] = std::make_shared<const Preprocessor>(std::move(made));
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < added.size(); ++i) {
    workspaces_.emplace_back(views_, strata_, stratum_count_, fitted[i],
                             random_.Fork(added[i].scaling));
    plans_.push_back(added[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Candidate>> TrainingSplit::WithoutTwins(
    std::vector<Candidate> candidates, Progress progress) {
  constexpr double kTwinLikeness = 0.975;
  std::vector<PreprocessPlan> plans;
  for (const Candidate& candidate : candidates) {
    PreprocessPlan plan = candidate.preprocess;
    plan.components = 0;
    if (std::ranges::count(plans, plan) == 0) plans.push_back(plan);
  }
  MILSERVE_RETURN_IF_ERROR(AddWorkspaces(plans, progress));
  for (const PreprocessPlan& plan : std::span(plans).subspan(1)) {
    MILSERVE_ASSIGN_OR_RETURN(const double likeness,
                              Likeness(views_, *workspace(plans.front()).preprocessor(),
                                       *workspace(plan).preprocessor()));
    if (likeness < kTwinLikeness) continue;
    std::erase_if(candidates,
                  [&](const Candidate& one) { return one.preprocess.scaling == plan.scaling; });
  }
  return candidates;
}

absl::Status TrainingSplit::Prepare(std::span<const Candidate> candidates, const Syllabus& syllabus,
                                    Progress progress) {
  std::vector<PreprocessPlan> plans(candidates.size());
  std::ranges::transform(candidates, plans.begin(), &Candidate::preprocess);
  MILSERVE_RETURN_IF_ERROR(AddWorkspaces(plans, progress));
  return ParallelFor(plans_.size(), [&](size_t i) {
    for (const Candidate& candidate : candidates) {
      if (candidate.preprocess != plans_[i]) continue;
      MILSERVE_RETURN_IF_ERROR(candidate.learner->Prepare(workspaces_[i], syllabus, progress));
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<Validated>> TrainingSplit::Validate(
    std::span<const Candidate> candidates, const Syllabus& syllabus, bool all_instances,
    std::span<const Progress> progress) {
  // Of a candidate's progress.
  constexpr double kPreparation = 0.25;
  if (candidates.empty()) return std::vector<Validated>();
  MILSERVE_RETURN_IF_ERROR(Prepare(candidates, syllabus, progress.front()));
  std::vector<Validated> all;
  for (size_t i = 0; i < candidates.size(); ++i) {
    MILSERVE_RETURN_IF_ERROR(progress[i].Advance(kPreparation));
    all.push_back(
        {.candidate = candidates[i], .held_out = std::vector<HeldOutScores>(syllabus.outputs())});
  }
  MILSERVE_RETURN_IF_ERROR(ParallelFor(all.size(), [&](size_t i) {
    const Workspace& space = workspace(candidates[i].preprocess);
    MILSERVE_ASSIGN_OR_RETURN(
        all[i].trial,
        candidates[i].learner->Validate(space, syllabus, progress[i].Part(1 - kPreparation)));
    MILSERVE_ASSIGN_OR_RETURN(all[i].costs, ServingCostsOf(all[i], space));
    return absl::OkStatus();
  }));
  std::vector<Mix> alone;
  std::vector<HeldOutScores*> places;
  for (Validated& one : all) {
    const bool scan =
        all_instances || one.candidate.learner->localizes() || one.trial.scores.empty();
    for (size_t output = 0; scan && output < syllabus.outputs(); ++output) {
      alone.push_back({{&one, output, 1}});
      places.push_back(&one.held_out[output]);
    }
  }
  MILSERVE_ASSIGN_OR_RETURN(std::vector<HeldOutScores> measured,
                            ScoreHeldOut(alone, syllabus, progress.front()));
  for (size_t i = 0; i < places.size(); ++i) *places[i] = std::move(measured[i]);
  for (Validated& one : all) {
    for (size_t output = 0; output < one.trial.scores.size(); ++output) {
      one.held_out[output].scores = std::move(one.trial.scores[output]);
    }
  }
  return all;
}

absl::StatusOr<std::vector<HeldOutScores>> TrainingSplit::ScoreHeldOut(std::span<const Mix> mixes,
                                                                       const Syllabus& syllabus,
                                                                       Progress progress) const {
  const std::vector<double> zeros(views_.size());
  std::vector<HeldOutScores> out(mixes.size(), {.scores = zeros,
                                                .highs = std::vector(views_.size(), -HUGE_VAL),
                                                .lows = std::vector(views_.size(), HUGE_VAL)});
  std::map<size_t, std::vector<FoldModel::Use>> by_plan;
  for (size_t mix = 0; mix < mixes.size(); ++mix) {
    for (const Ingredient& ingredient : mixes[mix]) {
      const Candidate& candidate = ingredient.source->candidate;
      by_plan[IndexOf(candidate.preprocess)].push_back({mix, &ingredient});
    }
  }
  for (size_t fold = 0; !mixes.empty() && fold < syllabus.folds(); ++fold) {
    FoldModel model;
    for (const auto& [plan, uses] : by_plan) {
      MILSERVE_RETURN_IF_ERROR(model.AddStack(workspaces_[plan].preprocessor(), uses, fold));
    }
    const std::span<const uint32_t> bags = syllabus.held_out(fold);
    MILSERVE_RETURN_IF_ERROR(ParallelForMany(bags.size(), [&](size_t i) {
      return model.Score(views_[bags[i]], bags[i], out, progress);
    }));
  }
  return out;
}

}  // namespace milserve
