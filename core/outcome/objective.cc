#include "core/outcome/objective.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/statistics.h"
#include "core/outcome/linear_fit.h"

namespace milserve {
namespace {

class Logistic final : public Objective {
 public:
  Logistic(std::vector<float> targets, std::vector<float> weights, std::vector<double> offsets)
      : Objective(std::move(weights), std::move(offsets)), targets_(std::move(targets)) {}

  double Evaluate(std::span<const double> scores, std::span<double> gradient,
                  std::span<double> curvature) const override {
    double loss = 0;
    for (size_t bag = 0; bag < size(); ++bag) {
      const double score = scores[bag] + offset(bag);
      const double decay = std::exp(-std::min(std::abs(score), 60.0));
      const double probability = (score > 0 ? 1 : decay) / (1 + decay);
      const double weight = weights()[bag];
      loss += weight * (std::max(score, 0.0) + std::log(1 + decay) - targets_[bag] * score);
      gradient[bag] = weight * (probability - targets_[bag]);
      if (!curvature.empty()) curvature[bag] = weight * probability * (1 - probability);
    }
    return loss;
  }

  // Gentle AdaBoost, whose loss is exponential.
  void Boost(std::span<const double> /*scores*/, std::span<const double> step,
             std::span<float> targets, std::span<float> shares) const override {
    // Smaller weights would become denormal, which is slow.
    constexpr float kLeastWeight = 1e-15F;
    if (step.empty()) std::ranges::copy(weights(), shares.begin());
    double total = 0;
    for (size_t bag = 0; bag < size(); ++bag) {
      targets[bag] = 2 * targets_[bag] - 1;
      const double added = step.empty() ? std::clamp(offset(bag), -60.0, 60.0) : step[bag];
      const auto margin = static_cast<float>(targets[bag] * added / 2);
      total += shares[bag] *= std::exp(-margin) * static_cast<float>(weights()[bag] > 0);
    }
    if (step.empty() && !has_offsets()) return;
    for (float& share : shares) share = std::max<float>(share / total, kLeastWeight);
  }

 private:
  std::vector<float> targets_;
};

class Squared final : public Objective {
 public:
  Squared(std::span<const double> values, std::vector<double> offsets)
      : Objective(std::vector<float>(values.size(), 1.0 / values.size()), std::move(offsets)),
        unit_{std::max(DeviationOf(values), 1e-30) / 2, MeanOf(values)} {
    for (const double value : values) targets_.push_back((value - unit_.shift) / unit_.scale);
  }

  Unit unit() const override { return unit_; }

  double Evaluate(std::span<const double> scores, std::span<double> gradient,
                  std::span<double> curvature) const override {
    const double quarter = 0.25 / size();
    double loss = 0;
    for (size_t bag = 0; bag < size(); ++bag) {
      const double miss = scores[bag] + offset(bag) - targets_[bag];
      loss += quarter * miss * miss / 2;
      gradient[bag] = quarter * miss;
    }
    std::ranges::fill(curvature, quarter);
    return loss;
  }

 private:
  Unit unit_;
  std::vector<double> targets_;
};

}  // namespace

Objective::Objective(std::vector<float> weights, std::vector<double> offsets)
    : weights_(std::move(weights)), offsets_(std::move(offsets)) {}

void Objective::Boost(std::span<const double> scores, std::span<const double> /*step*/,
                      std::span<float> targets, std::span<float> shares) const {
  // Of Newton's step. Whole steps would soon fit the noise.
  constexpr double kShrinkage = 0.25;
  std::vector<double> gradient(size());
  Evaluate(scores, gradient);
  for (size_t bag = 0; bag < size(); ++bag) {
    targets[bag] = std::clamp(-2 * kShrinkage * gradient[bag] / weights_[bag], -0.9, 0.9);
    shares[bag] = weights_[bag];
  }
}

std::vector<double> Objective::Response() const {
  const Matrix nothing(size(), 0);
  const double bias = FitLinear(nothing.view(), *this, 0, {})->bias;
  std::vector<double> response(size());
  Evaluate(std::vector<double>(size(), bias), response);
  Mean square;
  for (size_t bag = 0; bag < size(); ++bag) {
    response[bag] = weights_[bag] > 0 ? -response[bag] / weights_[bag] : 0;
    square.Add(response[bag] * response[bag], weights_[bag]);
  }
  const double deviation = std::max(std::sqrt(square.Get().value_or(0)), 1e-6);
  for (double& value : response) value /= deviation;
  return response;
}

ObjectivePtr LogisticObjective(std::span<const double> values, Weighting weighting,
                               std::vector<double> offsets) {
  const double positives = std::ranges::count(values, 1.0);
  const double negatives = std::ranges::count(values, 0.0);
  const bool balanced = weighting == Weighting::kBalanced && positives > 0 && negatives > 0;
  std::vector<float> targets;
  std::vector<float> weights;
  for (const double value : values) {
    const bool yes = value == 1;
    const double softened = yes ? (positives + 1) / (positives + 2) : 1 / (negatives + 2);
    const double weight =
        balanced ? 0.5 / (yes ? positives : negatives) : 1 / (positives + negatives);
    targets.push_back(weighting == Weighting::kSoftened ? softened : yes);
    weights.push_back(std::isnan(value) ? 0 : weight);
  }
  return std::make_shared<Logistic>(std::move(targets), std::move(weights), std::move(offsets));
}

ObjectivePtr SquaredObjective(std::span<const double> values, std::vector<double> offsets) {
  return std::make_shared<Squared>(values, std::move(offsets));
}

}  // namespace milserve
