#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/base/logistic.h"
#include "core/base/parallel.h"
#include "core/model/member_stack.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

struct Loss {
  double errors = 0;
  // Of the probabilities; settles ties.
  double squared_error = 0;

  auto operator<=>(const Loss&) const = default;
};

Loss LossOf(std::span<const double> scores, std::span<const double> targets) {
  Loss loss;
  for (size_t bag = 0; bag < targets.size(); ++bag) {
    const double miss = Sigmoid(scores[bag]) - targets[bag];
    loss.errors += (scores[bag] > 0) != (targets[bag] == 1);
    loss.squared_error += miss * miss;
  }
  return loss;
}

// The last stage within one standard error of the fewest errors. The very fewest is mostly luck,
// and stopping too early costs boosting more than going on.
size_t ChooseStage(const HeldOutScores& candidate, std::span<const double> targets) {
  std::vector<double> errors;
  errors.reserve(candidate.stages.size());
  for (const auto& scores : candidate.stages) errors.push_back(LossOf(scores, targets).errors);
  const double fewest = std::ranges::min(errors);
  const double allowed = fewest + std::sqrt(fewest * (1 - fewest / targets.size()));
  size_t stage = errors.size() - 1;
  while (errors[stage] > allowed) --stage;
  return stage;
}

BagIndexes Among(std::span<const uint32_t> bags, std::span<const uint32_t> positions) {
  BagIndexes chosen;
  chosen.reserve(positions.size());
  for (const uint32_t position : positions) chosen.push_back(bags[position]);
  return chosen;
}

// With a member for each candidate and, within that, each output.
absl::StatusOr<MemberStack> FitAll(const DataSet& data, const Targets& targets,
                                   const BagIndexes& bags, std::span<const Candidate> candidates,
                                   Random random, Progress progress) {
  const Syllabus syllabus(targets, bags, {}, Weighting::kEven);
  TrainingSplit split(data, targets, bags, random);
  for (const Candidate& candidate : candidates) {
    MILSERVE_RETURN_IF_ERROR(
        split.Prepare({&candidate, 1}, syllabus, std::array{progress.Part(0)}));
  }
  const Workspace& space = split.workspace(candidates.front().preprocess);
  const size_t outputs = targets.outputs();
  std::vector<Member> members(candidates.size() * outputs);
  std::vector<const Member*> pointers(members.size());
  MILSERVE_RETURN_IF_ERROR(ParallelFor(members.size(), [&](size_t i) {
    MILSERVE_ASSIGN_OR_RETURN(
        members[i], candidates[i / outputs].learner->FitWhole(space, syllabus, i % outputs,
                                                              progress.Part(1.0 / members.size())));
    pointers[i] = &members[i];
    return absl::OkStatus();
  }));
  return MemberStack::Create(space.model_preprocessor(), pointers);
}

void RecordScores(const MemberStack& stack, const BagTotals& totals, size_t position,
                  std::vector<Validated>& all) {
  const std::vector<double> scores = stack.Scores(totals);
  size_t member = 0;
  for (Validated& one : all) {
    for (HeldOutScores& own : one.held_out) {
      const auto [scorer, within] = stack.place(member);
      own.scores[position] = scores[member++];
      if (own.stages.empty()) continue;
      const std::vector<double> stages =
          stack.scan().scorer(scorer).StageScores(totals.states[scorer], totals.rows, within);
      for (size_t stage = 0; stage < stages.size(); ++stage)
        own.stages[stage][position] = stages[stage];
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<Validated>> ValidateFromScratch(const DataSet& data,
                                                           const Targets& targets,
                                                           std::span<const uint32_t> bags,
                                                           const Syllabus& syllabus,
                                                           std::span<const Candidate> candidates,
                                                           Random random, Progress progress) {
  const std::vector<double> zeros(bags.size());
  std::vector<Validated> all;
  for (const Candidate& candidate : candidates) {
    const HeldOutScores blank{zeros, {candidate.learner->stages(), zeros}};
    all.push_back({.candidate = candidate, .held_out = {targets.outputs(), blank}});
  }
  const size_t folds = syllabus.folds();
  const auto run_fold = [&](size_t fold) {
    MILSERVE_ASSIGN_OR_RETURN(const MemberStack stack,
                              FitAll(data, targets, Among(bags, syllabus.training(fold)),
                                     candidates, random.Fork(fold), progress.Part(1.0 / folds)));
    const std::span<const uint32_t> held_out = syllabus.held_out(fold);
    return stack.scan().ForEachBag(
        data.Views(Among(bags, held_out)),
        [&](size_t i, const BagTotals& totals) { RecordScores(stack, totals, held_out[i], all); },
        progress);
  };
  // Each running fold holds a working set, so large data takes them one at a time.
  const size_t lanes =
      WorkModel(data.Views(bags), folds, 1).complete() ? std::min<size_t>(folds, 5) : 1;
  MILSERVE_RETURN_IF_ERROR(ParallelFor(lanes, [&](size_t lane) {
    for (size_t fold = lane; fold < folds; fold += lanes) MILSERVE_RETURN_IF_ERROR(run_fold(fold));
    return absl::OkStatus();
  }));
  return all;
}

std::vector<ScorePlan> ChooseBest(const Findings& findings) {
  std::vector<ScorePlan> plans(findings.targets.outputs());
  for (size_t output = 0; output < plans.size(); ++output) {
    const std::vector<double> targets = findings.targets.Values(output, findings.bags);
    std::optional<Loss> best;
    for (const Validated& candidate : findings.candidates) {
      const HeldOutScores& own = candidate.held_out[output];
      const bool staged = !own.stages.empty();
      const size_t stage = staged ? ChooseStage(own, targets) : 0;
      const std::vector<double>& scores = staged ? own.stages[stage] : own.scores;
      const Loss loss = LossOf(scores, targets);
      if (best && loss >= *best) continue;
      best = loss;
      const LearnerPtr& learner = candidate.candidate.learner;
      plans[output].parts = {{&candidate, staged ? learner->StopAt(stage) : learner}};
      plans[output].calibration.fitted = scores;
    }
  }
  return plans;
}

}  // namespace milserve
