#include "client/readers/study/rounding_check.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/bags/limits.h"

namespace milserve::client {
namespace {

constexpr size_t kMaxSampleRows = 128;
// Values of unit variance span this many steps of float32 at an offset of about two million.
constexpr double kLeastSteps = 16;
// Differences below this share of a value come from arithmetic in float64, as in 0.1 + 0.2.
constexpr double kArithmeticNoise = 4 * std::numeric_limits<double>::epsilon();

bool IsBlurred(std::vector<double> values) {
  // Such values have an error of their own.
  std::erase_if(values, [](double value) { return !(std::abs(value) <= kMaxMagnitude); });
  std::ranges::sort(values);
  const auto same = [](double a, double b) { return b - a <= kArithmeticNoise * std::abs(a); };
  values.erase(std::unique(values.begin(), values.end(), same), values.end());
  // A few codes for a missing value, such as 0 or -9999, must not pass for spread.
  const size_t outer = values.size() / 10;
  const auto bulk = std::span(values).subspan(outer, values.size() - 2 * outer);
  const auto merge = [](double a, double b) {
    return static_cast<float>(a) == static_cast<float>(b);
  };
  if (std::ranges::adjacent_find(bulk, merge) == bulk.end()) return false;
  const auto size = static_cast<float>(std::max(-bulk.front(), bulk.back()));
  const double step = std::nextafter(size, INFINITY) - size;
  return bulk.back() - bulk.front() < kLeastSteps * step;
}

}  // namespace

RoundingCheck::RoundingCheck(size_t features)
    : features_(features), lows_(features, INFINITY), highs_(features, -INFINITY) {}

void RoundingCheck::AddRows(std::span<const double> rows) {
  for (; !rows.empty(); rows = rows.subspan(features_), ++rows_) {
    const std::span<const double> row = rows.first(features_);
    for (size_t i = 0; i < row.size(); ++i) {
      const double value = row[i];
      lows_[i] = value < lows_[i] ? value : lows_[i];
      highs_[i] = value > highs_[i] ? value : highs_[i];
    }
    if (rows_ % stride_ != 0) continue;
    if (sample_.size() == kMaxSampleRows * features_) ThinSample();
    sample_.insert(sample_.end(), row.begin(), row.end());
  }
}

void RoundingCheck::ThinSample() {
  for (size_t row = 1; row < kMaxSampleRows / 2; ++row) {
    std::copy_n(&sample_[2 * row * features_], features_, &sample_[row * features_]);
  }
  sample_.resize(sample_.size() / 2);
  stride_ *= 2;
}

std::vector<size_t> RoundingCheck::BlurredFeatures() const {
  std::vector<size_t> blurred;
  for (size_t feature = 0; feature < features_; ++feature) {
    std::vector<double> values = {lows_[feature], highs_[feature]};
    for (size_t i = feature; i < sample_.size(); i += features_) values.push_back(sample_[i]);
    if (IsBlurred(std::move(values))) blurred.push_back(feature);
  }
  return blurred;
}

}  // namespace milserve::client
