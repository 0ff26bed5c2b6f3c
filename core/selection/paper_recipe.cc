#include <algorithm>
#include <cstdint>

#include "core/base/logistic.h"
#include "core/selection/recipe.h"

namespace milserve {
namespace {

// Errors first; the squared error of the probabilities settles ties.
using Loss = std::pair<double, double>;

Loss LossOf(std::span<const double> scores, std::span<const uint8_t> targets) {
  Loss loss;
  for (size_t bag = 0; bag < targets.size(); ++bag) {
    const double miss = Sigmoid(scores[bag]) - targets[bag];
    loss.first += (scores[bag] > 0) != targets[bag];
    loss.second += miss * miss;
  }
  return loss;
}

// Errors jump about from one stage to the next, and the lowest single count is mostly luck.
Loss MeanAround(const std::vector<Loss>& losses, size_t stage) {
  constexpr size_t kReach = 15;
  const size_t first = stage - std::min(stage, kReach);
  const size_t end = std::min(stage + kReach + 1, losses.size());
  Loss sum;
  for (size_t i = first; i < end; ++i) {
    sum.first += losses[i].first;
    sum.second += losses[i].second;
  }
  return {sum.first / (end - first), sum.second / (end - first)};
}

}  // namespace

std::vector<ScorePlan> ChooseBest(const Validation& validation) {
  std::vector<ScorePlan> plans(validation.scores.size());
  for (size_t score = 0; score < plans.size(); ++score) {
    const std::vector<uint8_t> targets = validation.classes.Targets(score, validation.bags);
    Loss best(targets.size() + 1, 0);
    for (size_t i = 0; i < validation.candidates.size(); ++i) {
      const LearnerPtr& learner = validation.candidates[i].learner;
      const auto& stages = validation.scores[score][i].stages;
      std::vector<Loss> losses;
      losses.reserve(stages.size());
      for (const std::vector<double>& scores : stages) losses.push_back(LossOf(scores, targets));
      // From the last, so that of equals the longest is kept.
      for (size_t stage = stages.size(); stage-- > 0;) {
        const Loss loss = MeanAround(losses, stage);
        if (loss >= best) continue;
        best = loss;
        plans[score].parts = {
            {i, learner->searches_stages() ? learner->StopAt(stage) : learner, 1, 1}};
        plans[score].out_of_fold = stages[stage];
      }
    }
  }
  return plans;
}

}  // namespace milserve
