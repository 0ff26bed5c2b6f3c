#include "core/evaluation/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  return {ordered_pairs / positives / negatives, precisions / positives, positives, negatives};
}

Ranks::Ranks(std::vector<double> values) : values_(std::move(values)), order_(values_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](uint32_t i) { return values_[i]; });
}

std::vector<double> Ranks::Measure(std::span<const uint32_t> weights) const {
  std::vector<double> ranks(order_.size());
  double below = 0;
  for (size_t first = 0, end = 0; first < order_.size(); first = end) {
    double tied = 0;
    for (; end < order_.size() && values_[order_[end]] == values_[order_[first]]; ++end) {
      tied += weights[order_[end]];
    }
    for (size_t i = first; i < end; ++i) ranks[order_[i]] = below + tied / 2;
    below += tied;
  }
  return ranks;
}

Concordance::Concordance(std::span<const TimeToEvent> cases, std::span<const double> risks) {
  std::vector<double> sorted(risks.begin(), risks.end());
  std::ranges::sort(sorted);
  for (uint32_t i = 0; i < cases.size(); ++i) {
    const auto below =
        static_cast<uint32_t>(std::ranges::lower_bound(sorted, risks[i]) - sorted.begin());
    cases_.push_back({cases[i], i, below + 1});
  }
  std::ranges::sort(cases_, {},
                    [](const Case& one) { return std::pair(-one.when.time, one.when.event); });
}

std::optional<double> Concordance::Measure(std::span<const uint32_t> weights) const {
  // A Fenwick tree of the cases that are known to last longer, by their level of risk.
  std::vector<double> tree(cases_.size() + 1);
  const auto up_to = [&](size_t level) {
    double sum = 0;
    for (; level > 0; level &= level - 1) sum += tree[level];
    return sum;
  };
  double pairs = 0;
  double ordered = 0;
  size_t added = 0;
  for (const Case& one : cases_) {
    if (!one.when.event) continue;
    for (; cases_[added].when.time > one.when.time || !cases_[added].when.event; ++added) {
      for (size_t level = cases_[added].level; level < tree.size(); level += level & -level) {
        tree[level] += weights[cases_[added].index];
      }
    }
    pairs += weights[one.index] * up_to(cases_.size());
    ordered += weights[one.index] * (up_to(one.level) + up_to(one.level - 1)) / 2;
  }
  return pairs > 0 ? std::optional(ordered / pairs) : std::nullopt;
}

void CalibrationError::Add(double probability, bool outcome, double weight) {
  const size_t bin = std::min(static_cast<size_t>(probability * kBins), kBins - 1);
  const double gap = probability - outcome;
  gaps_[bin] += weight * gap;
  variances_[bin] += weight * (gap * gap + probability * (1 - probability)) / 2;
  weight_ += weight;
}

double CalibrationError::Noise() const {
  double total = 0;
  for (const double variance : variances_) total += std::sqrt(variance);
  return total / weight_;
}

std::optional<double> CalibrationError::Get() const {
  if (weight_ == 0) return std::nullopt;
  double total = 0;
  for (const double gap : gaps_) total += std::abs(gap);
  return total / weight_;
}

}  // namespace milserve
