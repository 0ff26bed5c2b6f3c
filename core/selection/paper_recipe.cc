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

Loss LossOf(std::span<const double> scores, std::span<const uint8_t> targets) {
  Loss loss;
  for (size_t bag = 0; bag < targets.size(); ++bag) {
    const double miss = Sigmoid(scores[bag]) - targets[bag];
    loss.errors += (scores[bag] > 0) != targets[bag];
    loss.squared_error += miss * miss;
  }
  return loss;
}

// The last stage within one standard error of the fewest errors. The very fewest is mostly luck,
// and stopping too early costs boosting more than going on.
size_t ChooseStage(const HeldOutScores& candidate, std::span<const uint8_t> targets) {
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

std::vector<ScorePlan> ChooseBest(const Validation& validation) {
  std::vector<ScorePlan> plans(validation.scores.size());
  for (size_t score = 0; score < plans.size(); ++score) {
    const std::vector<uint8_t> targets = validation.classes.Targets(score, validation.bags);
    std::optional<Loss> best;
    for (size_t i = 0; i < validation.candidates.size(); ++i) {
      const HeldOutScores& candidate = validation.scores[score][i];
      const size_t stage = ChooseStage(candidate, targets);
      const Loss loss = LossOf(candidate.stages[stage], targets);
      if (best && loss >= *best) continue;
      best = loss;
      const LearnerPtr& learner = validation.candidates[i].learner;
      plans[score].parts = {
          {i, learner->searches_stages() ? learner->StopAt(stage) : learner, 1, 1}};
      plans[score].out_of_fold = candidate.stages[stage];
    }
  }
  return plans;
}

}  // namespace milserve
