#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/base/logistic.h"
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

}  // namespace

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
