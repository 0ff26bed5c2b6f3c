#include "core/evaluation/intervals.h"

#include <algorithm>
#include <cmath>

#include "core/base/distributions.h"

namespace milserve {
namespace {

using Interval = std::pair<double, double>;

constexpr double kNormalReach = 1.959964;

double StudentReach(double freedom) { return StudentQuantile(0.975, std::max(freedom, 1.0)); }

// For a number of cases that need not be whole. With `prior` 0 it is Clopper and Pearson's, and
// with 0.5 that of Jeffreys.
Interval OfShare(double share, double cases, double prior) {
  const double hits = std::clamp(share, 0.0, 1.0) * cases;
  const double misses = cases - hits;
  return {hits > 1e-6 ? BetaQuantile(0.025, hits + prior, misses + 1 - prior) : 0,
          misses > 1e-6 ? BetaQuantile(0.975, hits + 1 - prior, misses + prior) : 1};
}

// As many cases as would give a share that variance, after Korn and Graubard. The variance says
// little while few groups could have gone wrong, and the fewest cases then count instead.
double EffectiveCases(double value, const Doubt& doubt) {
  const double spread = std::max(value * (1 - value), 1e-12);
  const double variance =
      doubt.variance * std::pow(StudentReach(doubt.cases.least - 1) / kNormalReach, 2);
  const double events = std::pow(std::min(value, 1 - value) * doubt.cases.least, 3);
  return 1 / std::lerp(1 / doubt.cases.least, variance / spread + 1e-12, events / (events + 4));
}

// For a figure from 0 to 1 that is not a share of cases.
Interval OfBounded(double value, const Doubt& doubt) {
  return OfShare(value, std::clamp(EffectiveCases(value, doubt), 0.1, 1.5 * doubt.cases.most + 0.1),
                 0.15);
}

// On a scale that makes the error about normal, and the same everywhere: the logarithm, or Fisher's
// z. `slope` is that of the scale. The deviation is at least `least` over the root of the cases.
double StretchedReach(double slope, double least, const Doubt& doubt) {
  return StudentReach(std::min(doubt.freedom, doubt.cases.least - 1)) *
         std::max(std::sqrt(doubt.variance) * slope, least / std::sqrt(doubt.cases.most));
}

Interval OfPositive(double value, double unbiased, double least, const Doubt& doubt) {
  // A few groups with large errors are easily missed, so the floor leans toward the fewest cases.
  const double floor = least * std::pow(doubt.cases.most / doubt.cases.least, 0.2);
  const double factor = std::exp(StretchedReach(1 / (unbiased + 1e-300), floor, doubt));
  return {value / factor, value * factor};
}

Interval OfCorrelation(double value, const Doubt& doubt) {
  const double reach = StretchedReach(1 / (1 - 0.99999 * std::pow(doubt.unbiased, 2)), 1, doubt);
  const double stretched = std::atanh(0.99999 * value);
  return {std::tanh(stretched - reach), std::tanh(stretched + reach)};
}

template <typename Make>
Interval WithUnbiased(double value, const Doubt& doubt, Make make) {
  const auto [own, other] = std::pair(make(value), make(doubt.unbiased));
  return {std::min(own.first, other.first), std::max(own.second, other.second)};
}

}  // namespace

std::optional<Interval> IntervalOf(FigureScale scale, double value, const Doubt& doubt) {
  switch (scale) {
    case FigureScale::kShare:
      return OfShare(
          value,
          std::min(std::max(EffectiveCases(value, doubt), doubt.cases.least), doubt.cases.most), 0);
    case FigureScale::kRanking:
      return OfBounded(value, doubt);
    case FigureScale::kPrecision:
      return WithUnbiased(value, doubt, [&](double at) { return OfBounded(at, doubt); });
    case FigureScale::kBrier: {
      // Heavy censoring can carry it past its bound.
      const double most = std::max(doubt.largest_error, value);
      Doubt scaled = doubt;
      scaled.variance /= most * most;
      const auto [low, high] = OfBounded(value / most, scaled);
      return Interval(most * low, most * high);
    }
    // Chance can only add to it, by about one noise, which is the inverse root of its cases.
    case FigureScale::kCalibration: {
      const double noise = 1 / std::sqrt(std::sqrt(doubt.cases.least * doubt.cases.most));
      const double reach = StudentReach(doubt.freedom) * std::sqrt(doubt.variance);
      const double bias =
          0.25 * std::min(1 / std::sqrt(doubt.cases.most), 1 / (doubt.cases.most * value + 1e-300));
      return Interval(std::max(value - std::max(1.2 * noise, reach), 0.0),
                      std::min(value + reach - bias, 1.0));
    }
    case FigureScale::kCorrelation:
      return WithUnbiased(value, doubt, [&](double at) { return OfCorrelation(at, doubt); });
    case FigureScale::kError: {
      const auto [low, high] = WithUnbiased(
          value, doubt, [&](double at) { return OfPositive(at, doubt.unbiased, 0.75, doubt); });
      if (!std::isfinite(high)) return std::nullopt;
      return Interval(low, std::min(high, doubt.largest_error));
    }
    case FigureScale::kExplained: {
      constexpr double kMeaningless = 100;
      const auto [low, high] = WithUnbiased(value, doubt, [&](double at) {
        return OfPositive(1 - at, 1 - doubt.unbiased, 2 * std::sqrt(std::max(at, 0.0)), doubt);
      });
      if (!(high < kMeaningless)) return std::nullopt;
      return Interval(1 - high, 1 - low);
    }
  }
  return std::nullopt;
}

v1::Figure JudgeDifference(double value, double variance, double freedom) {
  const double deviation = std::sqrt(variance);
  const double reach = deviation * StudentReach(freedom);
  v1::Figure figure;
  figure.set_value(value);
  figure.set_low(value - reach);
  figure.set_high(value + reach);
  figure.set_p_value(value == 0 ? 1
                                : 2 * StudentAbove(std::abs(value) / (deviation + 1e-300),
                                                   std::max(freedom, 1.0)));
  return figure;
}

double TrainingFactor(size_t folds, double z) {
  return folds > 1 && 2 * NormalAbove(std::abs(z) / std::sqrt(2.0)) > 0.001 ? 2 : 1;
}

}  // namespace milserve
