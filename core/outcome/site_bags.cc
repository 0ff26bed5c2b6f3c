#include "core/outcome/site_bags.h"

#include <algorithm>
#include <cmath>

#include "core/base/logistic.h"
#include "core/outcome/link.h"

namespace milserve {
namespace {

// The standard deviation of an error, from the 90% interval.
double ErrorDeviation(const v1::ModelData& model) {
  return (model.interval_offsets(1) - model.interval_offsets(0)) / 3.29;
}

}  // namespace

void RescaleInterval(const Targets& targets, std::span<const SiteBag> bags, v1::ModelData& model) {
  constexpr double kPriorGroups = 10;
  if (targets.outcome().task() != v1::TASK_REGRESSION) return;
  const double deviation = ErrorDeviation(model);
  if (!(deviation > 0)) return;
  // The slope and the shift have each taken one group's worth of error.
  double groups = kPriorGroups - 2;
  double squares = kPriorGroups;
  for (const SiteBag& bag : bags) {
    squares += bag.weight * std::pow((bag.scores[0] - targets.Row(bag.index)[0]) / deviation, 2);
    groups += bag.weight;
  }
  for (double& offset : *model.mutable_interval_offsets()) offset *= std::sqrt(squares / groups);
}

double ScoreUnit(const v1::ModelData& model) {
  return model.interval_offsets_size() == 2 ? std::max(ErrorDeviation(model), 1e-30) : 1;
}

LossTerms BagLoss(const v1::ModelData& model, const Targets& targets, uint32_t bag,
                  const std::vector<double>& scores) {
  constexpr double kTiny = 1e-300;
  LossTerms terms(scores.size());
  const auto add_chance = [&](size_t output, double probability, double truth) {
    terms.slopes[output] = probability - truth;
    terms.curvatures[output] = probability * (1 - probability);
  };
  switch (targets.outcome().task()) {
    case v1::TASK_MULTILABEL:
      for (size_t k = 0; k < scores.size(); ++k) {
        const double truth = targets.Row(bag)[k];
        if (std::isnan(truth)) continue;
        terms.loss -= std::log(Sigmoid(truth == 1 ? scores[k] : -scores[k]) + kTiny);
        add_chance(k, Sigmoid(scores[k]), truth);
      }
      break;
    case v1::TASK_REGRESSION:
      terms.slopes[0] = scores[0] - targets.Row(bag)[0] / ScoreUnit(model);
      terms.curvatures[0] = 1;
      terms.loss = terms.slopes[0] * terms.slopes[0] / 2;
      break;
    case v1::TASK_SURVIVAL: {
      // The model says nothing of the time past its table, so observation is taken to end there.
      const auto& times = model.survival().times();
      const int next = std::ranges::lower_bound(times, targets.Row(bag)[0]) - times.begin();
      const double event = next < times.size() ? targets.Row(bag)[1] : 0;
      const double expected = model.survival().hazards(std::min(next, times.size() - 1)) *
                              std::exp(std::min(scores[0], 50.0));
      terms.loss = expected - event * scores[0];
      terms.slopes[0] = expected - event;
      terms.curvatures[0] = expected;
      break;
    }
    default:
      const size_t truth = targets.classes().of_bag[bag];
      const std::vector<double> probabilities = Probabilities(scores);
      const size_t first = probabilities.size() - scores.size();
      terms.loss = -std::log(probabilities[truth] + kTiny);
      for (size_t k = 0; k < scores.size(); ++k)
        add_chance(k, probabilities[first + k], first + k == truth ? 1 : 0);
  }
  return terms;
}

}  // namespace milserve
