#include "core/selection/calibration.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/logistic.h"
#include "core/base/status.h"
#include "core/member/logistic_regression.h"
#include "core/model/classify.h"

namespace milserve {
namespace {

// Where an increasing function crosses zero, or the nearer end.
template <typename Function>
double Root(double low, double high, Function function) {
  constexpr int kHalvings = 30;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (function(middle) < 0 ? low : high) = middle;
  }
  return (low + high) / 2;
}

}  // namespace

absl::StatusOr<Calibration> FitLogOdds(std::span<const double> scores,
                                       std::span<const uint8_t> targets, Progress progress) {
  constexpr double kLeastSlope = 0.05;
  // A score of zero should mean the classes' own odds. The intercept is expected within
  // about this much of them, so that a few bags cannot move it far.
  constexpr double kInterceptSpread = 0.25;
  const size_t bags = scores.size();
  const auto positives = static_cast<double>(std::ranges::count(targets, 1));
  const double negatives = bags - positives;
  Matrix column(bags, 1);
  // Softened targets keep the slope finite when the classes do not overlap.
  std::vector<float> soft(bags);
  for (size_t bag = 0; bag < bags; ++bag) {
    *column.Row(bag) = scores[bag];
    soft[bag] = targets[bag] ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
  }
  MILSERVE_ASSIGN_OR_RETURN(
      const LinearHead head,
      FitLogistic(column.view(), soft, std::vector<float>(bags, 1.0 / bags), 1e-9, {}, progress));

  const double slope = std::max(head.weights.front(), kLeastSlope);
  const double prior = std::log(positives / negatives);
  const double intercept = Root(prior - 50, prior + 50, [&](double at) {
    double excess = (at - prior) / (kInterceptSpread * kInterceptSpread);
    for (size_t bag = 0; bag < bags; ++bag) excess += Sigmoid(slope * scores[bag] + at) - soft[bag];
    return excess;
  });
  return Calibration{slope, intercept};
}

Calibration FitSoftmax(std::span<const std::span<const double>> scores,
                       std::span<const uint32_t> labels) {
  // The scores are calibrated one by one already, so the factor stays near 1.
  const double factor = Root(0.25, 1.5, [&](double at) {
    double derivative = 0;
    std::vector<double> own(scores.size());
    for (size_t bag = 0; bag < labels.size(); ++bag) {
      for (size_t k = 0; k < own.size(); ++k) own[k] = at * scores[k][bag];
      const std::vector<double> probabilities = Probabilities(own);
      for (size_t k = 0; k < own.size(); ++k) {
        derivative += (probabilities[k] - (k == labels[bag])) * scores[k][bag];
      }
    }
    return derivative;
  });
  return {.slope = factor};
}

}  // namespace milserve
