#include "core/learners/attention/batch_loss.h"

#include <algorithm>
#include <cmath>

namespace milserve::attention {

BatchLoss::BatchLoss(const ScaledBags& bags, std::span<const uint32_t> training,
                     const Objective& objective, float dropout)
    : bags_(bags),
      training_(training),
      objective_(objective),
      dropout_(dropout),
      scores_(training.size()),
      slopes_(training.size()) {}

double BatchLoss::Evaluate(const Network& network, std::span<const uint32_t> batch, Random& random,
                           Parameters& gradient) {
  // Smaller shares would lead to denormals, which are slow.
  constexpr float kLeastExponent = -20;
  std::vector<uint32_t> chosen;
  for (const uint32_t bag : batch) chosen.push_back(training_[bag]);
  const ScaledBags bags = bags_.Take(chosen);
  const std::span<const uint32_t> starts = bags.starts();
  network.Forward(bags.rows().view(), pass_, dropout_, &random);
  std::vector<float> shares(pass_.logits.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    const float peak =
        *std::max_element(pass_.logits.begin() + starts[i], pass_.logits.begin() + starts[i + 1]);
    double mass = 0;
    double sum = 0;
    for (size_t row = starts[i]; row < starts[i + 1]; ++row) {
      mass += shares[row] = std::exp(std::max(pass_.logits[row] - peak, kLeastExponent));
      sum += shares[row] * pass_.values[row];
    }
    for (size_t row = starts[i]; row < starts[i + 1]; ++row) shares[row] /= mass;
    scores_[batch[i]] = network.bias() + sum / mass;
  }
  const double loss = objective_.Evaluate(scores_, slopes_);

  for (Matrix& part : gradient) part.Zero();
  std::vector<float> by_logit(shares.size());
  std::vector<float> by_value(shares.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    const double slope = std::abs(slopes_[batch[i]]) > 1e-12 ? slopes_[batch[i]] : 0;
    *gradient[kBias].Row(0) += slope;
    for (size_t row = starts[i]; row < starts[i + 1]; ++row) {
      by_value[row] = slope * shares[row];
      by_logit[row] = by_value[row] * (pass_.values[row] + network.bias() - scores_[batch[i]]);
    }
  }
  network.Backward(bags.rows().view(), pass_, by_logit, by_value, dropout_, gradient);
  return loss;
}

}  // namespace milserve::attention
