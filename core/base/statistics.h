#ifndef MILSERVE_CORE_BASE_STATISTICS_H_
#define MILSERVE_CORE_BASE_STATISTICS_H_

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

namespace milserve {

// A weighted mean.
class Mean {
 public:
  void Add(std::optional<double> value, double weight = 1) {
    if (!value) return;
    sum_ += *value * weight;
    weight_ += weight;
  }
  std::optional<double> Get() const {
    return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// 0 for no values.
inline double MeanOf(std::span<const double> values) {
  Mean mean;
  for (const double value : values) mean.Add(value);
  return mean.Get().value_or(0);
}

inline double DeviationOf(std::span<const double> values) {
  const double centre = MeanOf(values);
  Mean variance;
  for (const double value : values) variance.Add((value - centre) * (value - centre));
  return std::sqrt(variance.Get().value_or(0));
}

// Pearson's, with pair i counting weights[i] times. Absent if either side is constant.
template <typename Weights>
std::optional<double> Correlation(std::span<const double> x, std::span<const double> y,
                                  const Weights& weights) {
  // Measured from the first pair that counts, a constant side has no spread at all.
  size_t first = 0;
  while (first < x.size() && weights[first] == 0) ++first;
  double total = 0;
  double sum_x = 0;
  double sum_y = 0;
  double xx = 0;
  double yy = 0;
  double xy = 0;
  for (size_t i = first; i < x.size(); ++i) {
    const double dx = x[i] - x[first];
    const double dy = y[i] - y[first];
    total += weights[i];
    sum_x += weights[i] * dx;
    sum_y += weights[i] * dy;
    xx += weights[i] * dx * dx;
    yy += weights[i] * dy * dy;
    xy += weights[i] * dx * dy;
  }
  const double spreads = (xx - sum_x * sum_x / total) * (yy - sum_y * sum_y / total);
  if (!(spreads > 0)) return std::nullopt;
  return std::clamp((xy - sum_x * sum_y / total) / std::sqrt(spreads), -1.0, 1.0);
}

// Interpolates between the two nearest of some values, as NumPy does.
inline double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = std::clamp(share, 0.0, 1.0) * (values.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - below);
}

// The value that one more of the same kind stays below with about the chance `share`.
inline double PredictiveQuantile(std::vector<double> values, double share) {
  const double count = values.size();
  return Quantile(std::move(values), (share * (count + 1) - 1) / std::max(count - 1, 1.0));
}

// Where an increasing function crosses zero, or the nearer end.
template <typename Function>
double Root(double low, double high, Function function) {
  constexpr int kHalvings = 36;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (function(middle) < 0 ? low : high) = middle;
  }
  return (low + high) / 2;
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_STATISTICS_H_
