#include "core/evaluation/intervals.h"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

#include "core/base/statistics.h"

namespace milserve {
namespace {

using Interval = std::pair<double, double>;

// Clopper and Pearson's, for a number of cases that need not be whole.
Interval OfShare(double share, double cases) {
  const double hits = std::clamp(share, 0.0, 1.0) * cases;
  // Past this the continued fraction converges too slowly, and the normal curve is as good.
  if (constexpr double kMany = 1000; std::min(hits, cases - hits) > kMany) {
    const double reach = (1.96 * std::sqrt(hits * (1 - share)) + 0.5) / cases;
    return {share - reach, share + reach};
  }
  const auto quantile = [](double a, double b, double chance) {
    return Root(0, 1, [&](double x) { return Eigen::numext::betainc(a, b, x) - chance; });
  };
  return {hits > 1e-9 ? quantile(hits, cases - hits + 1, 0.025) : 0,
          cases - hits > 1e-9 ? quantile(hits + 1, cases - hits, 0.975) : 1};
}

// For a figure from 0 to 1 that is not a share of cases: as many cases as give its variance.
Interval OfBounded(double value, const Doubt& doubt) {
  const double alike = value * (1 - value) / (doubt.variance + 1e-30);
  return OfShare(value, std::max(alike > 0 ? std::min(alike, doubt.cases) : doubt.cases, 0.1));
}

// Close to Student's t.
double Reach(double deviation, double cases) {
  return deviation * (1.96 + 8 / std::max(cases, 1.0));
}

// On a scale that makes the error about normal, and the same everywhere: the logarithm, or Fisher's
// z. `slope` is that of the scale at the pooled value. The deviation is at least `least` over the
// root of the cases.
double StretchedReach(double slope, double least, const Doubt& doubt) {
  const double deviation =
      std::max(std::sqrt(doubt.variance) * slope, least / std::sqrt(doubt.cases));
  return std::min(Reach(deviation, doubt.cases), 20.0);
}

Interval OfPositive(double value, double pooled, double least, const Doubt& doubt) {
  const double factor = std::exp(StretchedReach(1 / (pooled + 1e-30), least, doubt));
  return {value / factor, value * factor};
}

Interval OfCorrelation(double value, const Doubt& doubt) {
  const double reach = StretchedReach(1 / (1 - 0.99999 * doubt.pooled * doubt.pooled), 1, doubt);
  const double stretched = std::atanh(0.99999 * value);
  return {std::tanh(stretched - reach), std::tanh(stretched + reach)};
}

// For a figure that small folds bias, and pooling does not.
template <typename Make>
Interval WithPooled(double value, const Doubt& doubt, Make make) {
  const auto [own, pooled] = std::pair(make(value), make(doubt.pooled));
  return {std::min(own.first, pooled.first), std::max(own.second, pooled.second)};
}

}  // namespace

Interval IntervalOf(int field, double value, const Doubt& doubt) {
  using Figures = v1::Figures;
  switch (field) {
    case Figures::kAucFieldNumber:
    case Figures::kMacroAucFieldNumber:
    case Figures::kCIndexFieldNumber:
      return OfBounded(value, doubt);
    case Figures::kAveragePrecisionFieldNumber:
    case Figures::kMacroAveragePrecisionFieldNumber:
      return WithPooled(value, doubt, [&](double at) { return OfBounded(at, doubt); });
    // With many classes, or heavy censoring, these can pass 1.
    case Figures::kBrierScoreFieldNumber:
    case Figures::kIntegratedBrierScoreFieldNumber: {
      const double most = std::max(2.0, 2 * value);
      const auto [low, high] =
          OfBounded(value / most, {doubt.variance / most / most, most * doubt.cases, 0});
      return Interval(most * low, most * high);
    }
    // Chance can only add to it, by about one noise, which is the inverse root of its cases.
    case Figures::kCalibrationErrorFieldNumber: {
      const double noise = 1 / std::sqrt(doubt.cases);
      return Interval(std::max(value - 1.6 * noise, 0.0), std::min(value + 1.6 * noise, 1.0));
    }
    case Figures::kSpearmanFieldNumber:
    case Figures::kPearsonFieldNumber:
      return WithPooled(value, doubt, [&](double at) { return OfCorrelation(at, doubt); });
    case Figures::kRmseFieldNumber:
    case Figures::kMaeFieldNumber:
      return WithPooled(value, doubt,
                        [&](double at) { return OfPositive(at, doubt.pooled, 0.75, doubt); });
    case Figures::kR2FieldNumber:
      return WithPooled(value, doubt, [&](double at) {
        const auto [low, high] =
            OfPositive(1 - at, 1 - doubt.pooled, 2 * std::sqrt(std::max(at, 0.0)), doubt);
        return Interval(1 - high, 1 - low);
      });
    default:
      return OfShare(value, doubt.cases);
  }
}

v1::Figure JudgeDifference(double value, double variance, size_t groups) {
  v1::Figure figure;
  figure.set_value(value);
  if (groups < 2) return figure;
  const double deviation = std::sqrt(variance * groups / (groups - 1.0));
  // Past this the continued fraction converges too slowly, and nothing changes any more.
  const double freedom = std::min(groups - 1.0, 1000.0);
  const auto beyond = [&](double t) {
    return Eigen::numext::betainc(freedom / 2, 0.5, freedom / (freedom + t * t));
  };
  const double reach = deviation * Root(0, 20, [&](double t) { return 0.05 - beyond(t); });
  figure.set_low(value - reach);
  figure.set_high(value + reach);
  figure.set_p_value(value == 0 ? 1 : beyond(value / (deviation + 1e-30)));
  return figure;
}

}  // namespace milserve
