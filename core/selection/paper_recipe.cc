#include <limits>

#include "core/base/logistic.h"
#include "core/selection/recipe.h"

namespace milserve {

std::vector<ScorePlan> ChooseBest(const Validation& validation) {
  std::vector<ScorePlan> plans(validation.scores.size());
  for (size_t score = 0; score < plans.size(); ++score) {
    const std::vector<uint8_t> targets = validation.classes.Targets(score, validation.bags);
    // Errors first; the squared error of the probabilities settles ties.
    std::pair<size_t, double> best(SIZE_MAX, 0);
    for (size_t i = 0; i < validation.candidates.size(); ++i) {
      const LearnerPtr& learner = validation.candidates[i].learner;
      const auto& stages = validation.scores[score][i].stages;
      for (size_t stage = 0; stage < stages.size(); ++stage) {
        std::pair<size_t, double> loss;
        for (size_t bag = 0; bag < targets.size(); ++bag) {
          const double miss = Sigmoid(stages[stage][bag]) - targets[bag];
          loss.first += (stages[stage][bag] > 0) != targets[bag];
          loss.second += miss * miss;
        }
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
