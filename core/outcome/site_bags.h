// How well a trained model's scores suit the outcomes of a new site, for each task.
#ifndef MILSERVE_CORE_OUTCOME_SITE_BAGS_H_
#define MILSERVE_CORE_OUTCOME_SITE_BAGS_H_

#include <span>
#include <vector>

#include "core/outcome/targets.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// A bag of a new site, with a trained model's scores.
struct SiteBag {
  // In the data set.
  uint32_t index;
  // One for each of the model's outputs.
  std::vector<double> scores;
  // The bags of a group together count as one.
  double weight = 1;
};

// Widens or narrows the model's interval, if it has one, to suit the errors of these bags.
void RescaleInterval(const Targets& targets, std::span<const SiteBag> bags, v1::ModelData& model);

// A loss with its first two derivatives by each score.
struct LossTerms {
  explicit LossTerms(size_t outputs) : slopes(outputs), curvatures(outputs) {}

  double loss = 0;
  std::vector<double> slopes;
  std::vector<double> curvatures;
};

// The negative log-likelihood of a bag's outcome under a trained model. Scores count in ScoreUnit.
LossTerms BagLoss(const v1::ModelData& model, const Targets& targets, uint32_t bag,
                  const std::vector<double>& scores);
double ScoreUnit(const v1::ModelData& model);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_SITE_BAGS_H_
