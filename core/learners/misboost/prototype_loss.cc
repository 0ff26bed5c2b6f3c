#include "core/learners/misboost/prototype_loss.h"

#include <algorithm>
#include <cmath>

#include "core/kernels/distances.h"
#include "core/kernels/training.h"

namespace milserve::misboost {

PrototypeLoss::PrototypeLoss(const ScaledBags& bags, std::span<const float> signs,
                             std::span<const float> weights)
    : bags_(bags),
      signs_(signs),
      weights_(weights),
      distances_(Padded(bags.rows().rows())),
      closeness_(distances_),
      mass_(bags.size()),
      soft_(bags.size()),
      votes_(Padded(bags.size())),
      chosen_(bags.rows().rows()),
      pulls_(bags.rows().rows()) {}

void PrototypeLoss::SoftMinima(const Matrix& prototype, float alpha) {
  const Rows rows = bags_.rows().view();
  const uint32_t* const starts = bags_.starts().data();
  float* const distances = distances_.data();
  float* const closeness = closeness_.data();
  SquaredDistancesToPoint(rows, bags_.norms(), prototype.Row(0), distances);
  // The distance has no gradient at zero.
  Roots(distances, rows.rows, 1e-6 * bags_.unit() * bags_.unit());
  for (size_t bag = 0; bag < bags_.size(); ++bag) {
    float least = distances[starts[bag]];
    for (size_t row = starts[bag]; row < starts[bag + 1]; ++row)
      least = std::min(least, distances[row]);
    for (size_t row = starts[bag]; row < starts[bag + 1]; ++row) {
      closeness[row] = alpha * (least - distances[row]);
    }
  }
  std::fill(closeness_.begin() + rows.rows, closeness_.end(), 0.0F);
  Exponentials(closeness, rows.rows);
  for (size_t bag = 0; bag < bags_.size(); ++bag) {
    float mass = 0;
    float sum = 0;
    for (size_t row = starts[bag]; row < starts[bag + 1]; ++row) {
      mass += closeness[row];
      sum += closeness[row] * distances[row];
    }
    mass_[bag] = mass;
    soft_[bag] = sum / mass;
  }
}

double PrototypeLoss::Evaluate(const Matrix& prototype, Vote vote, float alpha, Matrix& gradient) {
  // Instances further from the soft-min than this, and bags this well fitted, are skipped.
  constexpr float kLeastCloseness = 1e-5F;
  constexpr float kLeastSlope = 1e-12F;
  SoftMinima(prototype, alpha);
  for (size_t bag = 0; bag < bags_.size(); ++bag)
    votes_[bag] = vote.beta0 + vote.beta1 * soft_[bag];
  std::fill(votes_.begin() + bags_.size(), votes_.end(), 0.0F);
  HalfTanhs(votes_.data(), bags_.size());

  const uint32_t* const starts = bags_.starts().data();
  double loss = 0;
  float total_pull = 0;
  size_t count = 0;
  for (size_t bag = 0; bag < bags_.size(); ++bag) {
    const float miss = signs_[bag] - votes_[bag];
    loss += weights_[bag] * miss * miss;
    const float slope = weights_[bag] * miss * (1 - votes_[bag] * votes_[bag]);
    if (std::abs(slope) < kLeastSlope) continue;
    const size_t first = count;
    for (uint32_t row = starts[bag]; row < starts[bag + 1]; ++row) {
      chosen_[count] = row;
      count += closeness_[row] > kLeastCloseness;
    }
    const float by_bag = slope * static_cast<float>(vote.beta1) / mass_[bag];
    for (size_t i = first; i < count; ++i) {
      const float distance = distances_[chosen_[i]];
      pulls_[i] =
          by_bag * closeness_[chosen_[i]] * (1 - alpha * (distance - soft_[bag])) / distance;
      total_pull += pulls_[i];
    }
  }
  for (size_t i = 0; i < prototype.columns(); ++i) {
    gradient.Row(0)[i] = -total_pull * prototype.Row(0)[i];
  }
  AddScaledRows(bags_.rows().view(), {chosen_.data(), count}, pulls_.data(), gradient.Row(0));
  return loss;
}

}  // namespace milserve::misboost
