#include "core/selection/metrics.h"

#include <algorithm>
#include <cmath>

namespace milserve {

Ranking::Ranking(std::span<const double> scores, std::span<const uint8_t> positive) {
  cases_.reserve(scores.size());
  for (uint32_t i = 0; i < scores.size(); ++i) cases_.push_back({i, positive[i] != 0, true});
  std::ranges::sort(cases_, std::greater(), [&](const Case& one) { return scores[one.index]; });
  for (size_t i = 0; i + 1 < cases_.size(); ++i) {
    cases_[i].last_of_its_score = scores[cases_[i].index] != scores[cases_[i + 1].index];
  }
}

Ranking::Areas Ranking::Measure(std::span<const uint32_t> weights) const {
  double positives = 0;
  double negatives = 0;
  double tied_positives = 0;
  double tied_negatives = 0;
  double ordered_pairs = 0;
  double precisions = 0;
  for (const Case& one : cases_) {
    (one.positive ? tied_positives : tied_negatives) += weights.empty() ? 1 : weights[one.index];
    if (!one.last_of_its_score) continue;
    ordered_pairs += tied_negatives * (positives + tied_positives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
    if (tied_positives > 0) precisions += tied_positives * positives / (positives + negatives);
    tied_positives = tied_negatives = 0;
  }
  if (positives == 0 || negatives == 0) return {};
  return {ordered_pairs / positives / negatives, precisions / positives};
}

void CalibrationError::Add(double probability, bool outcome, double weight) {
  gaps_[std::min(static_cast<size_t>(probability * kBins), kBins - 1)] +=
      weight * (probability - outcome);
  weight_ += weight;
}

std::optional<double> CalibrationError::Get() const {
  if (weight_ == 0) return std::nullopt;
  double total = 0;
  for (const double gap : gaps_) total += std::abs(gap);
  return total / weight_;
}

}  // namespace milserve
