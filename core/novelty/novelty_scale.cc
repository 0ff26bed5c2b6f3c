#include "core/novelty/novelty_scale.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve {
namespace {

// One wild feature is for FeatureCheck to name, and must not outweigh all others here.
constexpr float kMostDeviations = 8;

// The logarithm of a bag's distance over the usual one for its size and variance.
double DistanceExcess(const v1::NoveltyScale& usual, const BagReading& bag) {
  const double trends = TrendAt(usual.by_rows(), std::log(bag.rows)) +
                        TrendAt(usual.by_variance(), bag.LogVariance());
  const double noise =
      std::max(1 / bag.rows - std::exp(-usual.by_rows().least()), 0.0) + 2 * bag.shift_noise;
  return bag.LogDistance() -
         std::log(std::exp(usual.distance().median() + trends) + usual.distance().of_one() * noise);
}

// How far its radius is from the usual one, beyond what its shift explains.
double RadiusExcess(const v1::NoveltyScale& usual, const BagReading& bag) {
  const double median = usual.radius().median();
  return std::max({median - BagReading::Radius(bag.squares),
                   BagReading::Radius(bag.squares - bag.shift_squares) - median, 0.0});
}

double RadiusDeviation(const v1::NoveltyScale& usual, double rows) {
  const double noise = std::max(1 / rows - std::exp(-usual.by_rows().mean()), 0.0);
  return std::hypot(usual.radius().deviation(), std::sqrt(usual.radius().of_one() * noise));
}

// The radius is there for changes of unit, which are gross, so it takes few of the false alarms.
constexpr double kRadiusHandicap = 2;

double UnfamiliarAbove(std::span<const float> held_out) {
  constexpr double kFamiliarShare = 0.97;
  const auto rank = static_cast<size_t>(std::ceil(kFamiliarShare * (held_out.size() + 1)));
  // With few training bags, a new one is too often beyond them all.
  if (rank > held_out.size()) return std::max(held_out.back(), 2.5F);
  return std::max(held_out[rank - 1], 1.5F);
}

bool IsSound(const v1::UsualValue& value) {
  return std::abs(value.median()) <= 100 && value.deviation() >= 1e-3 && value.deviation() <= 100 &&
         value.of_one() >= 0 && value.of_one() <= 1e30;
}

bool IsSound(const v1::Trend& trend) {
  return AllWithin(std::array{trend.slope(), trend.mean(), trend.least(), trend.most()}, 20) &&
         trend.least() <= trend.most();
}

}  // namespace

double BagReading::LogDistance() const { return std::log(distance + 0.1); }
double BagReading::LogVariance() const { return std::log(variance + 0.05); }
double BagReading::Radius(double squares) { return std::log(std::max(squares, 0.0) + 0.1) / 2; }

double TrendAt(const v1::Trend& trend, double x) {
  return trend.slope() * (std::clamp(x, trend.least(), trend.most()) - trend.mean());
}

double Unusualness(const v1::NoveltyScale& usual, const BagReading& bag) {
  return std::max(DistanceExcess(usual, bag) / usual.distance().deviation(),
                  RadiusExcess(usual, bag) / RadiusDeviation(usual, bag.rows) - kRadiusHandicap);
}

absl::Status CheckNoveltyScale(const v1::NoveltyScale& data, size_t features) {
  constexpr size_t kMostPoints = 256;
  const size_t points = data.variances_size() + data.shift_rows_size();
  const auto is_positive = [](float value) { return value >= 1e-6F && value <= 1e12F; };
  const bool sound =
      !data.variances().empty() && points <= kMostPoints &&
      SpanOf(data.center()).size() == features && SpanOf(data.scale()).size() == features &&
      SpanOf(data.axes()).size() == (data.variances_size() - 1) * features &&
      SpanOf(data.shifts()).size() == data.shift_rows_size() * features &&
      AllWithin(data.center(), 4 * kMaxMagnitude) && AllWithin(data.scale(), 1e20) &&
      AllWithin(data.axes(), 2) && AllWithin(data.shifts(), 1e3) &&
      std::ranges::all_of(data.variances(), is_positive) &&
      std::ranges::all_of(data.shift_rows(), is_positive) && IsSound(data.distance()) &&
      IsSound(data.radius()) && IsSound(data.by_rows()) && IsSound(data.by_variance()) &&
      !data.held_out().empty() && AllWithin(data.held_out(), 1e6) &&
      std::ranges::is_sorted(data.held_out());
  return sound ? absl::OkStatus()
               : Invalid("its novelty scale is misshapen, or holds a number that is out of range");
}

NoveltyScale::NoveltyScale(const v1::NoveltyScale& data)
    : data_(data),
      other_weight_(1 / *data.variances().rbegin()),
      varying_features_(
          std::max<double>(data.scale_size() - std::ranges::count(data.scale(), 0.0F), 1)) {
  data_.mutable_axes()->MergeFrom(data.shifts());
  const Matrix points = Matrix::FromDense(SpanOf(std::as_const(data_).axes()), data.scale_size());
  *data_.mutable_axes() = *data_.mutable_shifts() = {};
  points_ = PointSet(points.view());
  const size_t axes = data.variances_size() - 1;
  axis_weights_.reserve(axes);
  for (const float variance : SpanOf(data.variances()).first(axes))
    axis_weights_.push_back(1 / variance - other_weight_);

  Matrix products(1, points.rows());
  for (const float rows : data.shift_rows()) {
    const size_t index = axes + shifts_.size();
    Products(points.view().Slice(index, 1), points_, products.mutable_view());
    const float* along = products.Row(0);
    Shift shift{std::vector<float>(axes), along[index], along[index] * other_weight_, rows};
    for (size_t k = 0; k < axes; ++k) {
      shift.weighted_axes[k] = along[k] * axis_weights_[k];
      shift.distance += along[k] * shift.weighted_axes[k];
    }
    shifts_.push_back(std::move(shift));
  }
  if (!data.held_out().empty()) unfamiliar_above_ = UnfamiliarAbove(SpanOf(data.held_out()));
}

BagReading NoveltyScale::Read(const BagProfile& bag) const {
  const size_t features = bag.means.size();
  thread_local Floats scaled_buffer;
  thread_local Floats products_buffer;
  const MutableRows scaled = Reuse(scaled_buffer, 2, features);
  float* const means = scaled.Row(0);
  float* const deviations = scaled.Row(1);
  std::fill_n(means, 2 * scaled.stride(), 0.0F);
  const float* const center = data_.center().data();
  const float* const scale = data_.scale().data();
  // A feature that has no known value is taken to be as usual.
  for (size_t i = 0; i < features; ++i) {
    const float mean = (bag.means[i] - center[i]) * scale[i];
    means[i] = std::isnan(mean) ? 0 : std::min(std::max(mean, -kMostDeviations), kMostDeviations);
  }
  for (size_t i = 0; i < features; ++i) {
    const float deviation = bag.deviations[i] * scale[i];
    deviations[i] = std::isnan(deviation) ? 1 : std::min(deviation, kMostDeviations);
  }
  std::array<float, kPadding> norms;
  SquaredNorms(scaled, norms.data());
  const MutableRows products = Reuse(products_buffer, 1, points_.size());
  Products(scaled.Slice(0, 1), points_, products);
  const float* const along = products.Row(0);

  BagReading reading{.rows = bag.rows,
                     .unshifted = norms[0] * other_weight_,
                     .offset = norms[0] / varying_features_,
                     .squares = (norms[0] + norms[1]) / varying_features_,
                     .variance = norms[1] / varying_features_};
  const size_t axes = axis_weights_.size();
  for (size_t k = 0; k < axes; ++k) reading.unshifted += along[k] * along[k] * axis_weights_[k];
  reading.distance = reading.unshifted = std::max(reading.unshifted, 0.0);
  for (size_t i = 0; i < shifts_.size(); ++i) {
    // A new bag's witnesses may be somewhat plainer than those of training.
    constexpr double kMostOfAShift = 1.25;
    const Shift& shift = shifts_[i];
    const double product = std::inner_product(along, along + axes, shift.weighted_axes.begin(),
                                              along[axes + i] * other_weight_);
    if (!(product > 0 && shift.distance > 0)) continue;
    const double part = std::min(product / shift.distance, kMostOfAShift);
    const double left = reading.unshifted - part * (2 * product - part * shift.distance);
    if (left >= reading.distance) continue;
    reading.distance = std::max(left, 0.0);
    reading.shift_noise = part * part / shift.rows;
    reading.offset =
        (norms[0] - part * (2 * along[axes + i] - part * shift.squares)) / varying_features_;
    reading.shift_squares = kMostOfAShift * part * shift.squares / varying_features_;
  }
  return reading;
}

// It takes a multiple of the most unusual held-out bag, and a difference that is large beside that
// between single instances. A few instances, where training had more, never say enough.
bool NoveltyScale::IsForeign(const BagReading& bag) const {
  constexpr double kLeastRows = 5;
  constexpr double kLeastOffset = 0.25;
  if (bag.rows < kLeastRows && std::log(bag.rows) < data_.by_rows().mean()) return false;
  const double most = std::max(*data_.held_out().rbegin(), 0.0F);
  const double widening = 1 + 10.0 / data_.held_out_size();
  const double past_distances = DistanceExcess(data_, bag) - most * data_.distance().deviation();
  const double past_radii =
      RadiusExcess(data_, bag) - (most + kRadiusHandicap) * RadiusDeviation(data_, bag.rows);
  return (past_distances > std::log(6 * widening) && bag.offset > kLeastOffset) ||
         past_radii > std::log(3 * widening);
}

Novelty NoveltyScale::Measure(const BagProfile& bag) const {
  const BagReading reading = Read(bag);
  const double unusualness = Unusualness(data_, reading);
  const std::span<const float> held_out = SpanOf(data_.held_out());
  const double less = std::ranges::lower_bound(held_out, unusualness) - held_out.begin();
  Strangeness strangeness = Strangeness::kFamiliar;
  if (unusualness > std::max<double>(held_out.back(), unfamiliar_above_) + 1) {
    strangeness = IsForeign(reading) ? Strangeness::kForeign : Strangeness::kFar;
  } else if (unusualness > unfamiliar_above_) {
    strangeness = Strangeness::kUnfamiliar;
  }
  return {less / held_out.size(), strangeness,
          strangeness < Strangeness::kFar && reading.distance < reading.unshifted / 2};
}

}  // namespace milserve
