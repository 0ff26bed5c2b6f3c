#include "core/preprocess/preprocessor.h"

#include <algorithm>
#include <cmath>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/kernels/distances.h"

namespace milserve {

absl::StatusOr<Preprocessor> Preprocessor::Create(const v1::Preprocessing& data, size_t features,
                                                  Gaps gaps) {
  const std::span center(data.center().data(), data.center_size());
  const std::span scale(data.scale().data(), data.scale_size());
  const std::span projection(data.projection().data(), data.projection_size());
  if (center.size() != features || scale.size() != features) {
    return Invalid("a preprocessing does not have ", features, " centres and scales");
  }
  if (!AllWithin(center, kMaxMagnitude) || !AllWithin(scale, 1e30) || !AllWithin(projection, 2) ||
      !(data.clip() >= 0 && data.clip() <= kMaxMagnitude)) {
    return Invalid("a preprocessing holds a number that is out of range");
  }
  Preprocessor result;
  for (uint32_t i = 0; i < features; ++i) {
    if (scale[i] != 0) result.kept_.push_back(i);
  }
  const size_t kept = result.kept_.size();
  if (kept == 0) return Invalid("a preprocessing keeps no feature");
  if (projection.size() % kept != 0 || projection.size() / kept > std::min(kept, kMaxComponents)) {
    return Invalid("a projection does not fit its ", kept, " features");
  }
  const std::span component_scales = SpanOf(data.component_scales());
  if (!component_scales.empty() &&
      (projection.empty() || component_scales.size() != projection.size() / kept + 1 ||
       !AllWithin(component_scales, 1e6) || !(std::abs(data.typical_rest()) <= 1e18))) {
    return Invalid("a projection's scales are misshapen, or out of range");
  }
  result.data_ = data;
  result.features_ = features;
  result.gaps_ = gaps;
  result.scaling_ = {PaddedCopy(center), PaddedCopy(scale), data.clip(),
                     data.normalize() ? static_cast<float>(kept) : 0.0F};
  if (!projection.empty()) {
    // An axis of zeros holds the place of the rest.
    const size_t components = projection.size() / kept;
    Matrix axes(std::max(components, component_scales.size()), features);
    for (size_t i = 0; i < components; ++i) result.Widen(&projection[i * kept], axes.Row(i));
    result.projection_ = PointSet(axes.view());
  }
  return result;
}

absl::StatusOr<size_t> Preprocessor::Apply(const BagView& raw, size_t rows_before,
                                           const MutableRows& out, float* norms, float* radii,
                                           absl::string_view upcoming) const {
  thread_local Floats unprojected;
  const MutableRows scaled = projected() ? Reuse(unprojected, raw.rows(), features_) : out;
  size_t filled = 0;
  if (!ScaleRows(raw, scaling_, scaled, norms, radii)) {
    MILSERVE_RETURN_IF_ERROR(CheckValues(raw, rows_before, gaps_));
    std::vector<float> whole(raw.rows() * features_);
    for (size_t i = 0; i < whole.size(); ++i) {
      const float value = raw.At(i / features_, i % features_);
      filled += std::isnan(value);
      whole[i] = std::isnan(value) ? scaling_.center[i % features_] : value;
    }
    if (!ScaleRows(BagView(whole, features_), scaling_, scaled, norms, radii)) {
      return Invalid("rows ", rows_before + 1, " to ", rows_before + raw.rows(),
                     " hold a value too far from the training data to be scored; check its unit");
    }
  }
  if (projected()) {
    Products(scaled, projection_, out, upcoming);
    if (!data_.component_scales().empty()) AddRests(out, norms);
    SquaredNorms(out, norms);
  }
  return filled;
}

void Preprocessor::AddRests(const MutableRows& projected, const float* norms) const {
  const float* const scales = data_.component_scales().data();
  for (size_t row = 0; row < projected.rows; ++row) {
    float* const values = projected.Row(row);
    float kept = 0;
    SquaredNorms(projected.Slice(row, 1), &kept);
    values[width() - 1] = std::sqrt(std::max(norms[row] - kept, 0.0F)) - data_.typical_rest();
    std::transform(values, values + width(), scales, values, std::multiplies());
  }
}

void Preprocessor::Compact(const float* applied, float* out) const {
  if (width() == applied_width()) {
    std::copy_n(applied, width(), out);
  } else {
    for (size_t i = 0; i < kept_.size(); ++i) out[i] = applied[kept_[i]];
  }
}

void Preprocessor::Widen(const float* point, float* out) const {
  if (width() == applied_width()) {
    std::copy_n(point, width(), out);
  } else {
    for (size_t i = 0; i < kept_.size(); ++i) out[kept_[i]] = point[i];
  }
}

absl::Status Preprocessor::CheckPoints(std::span<const float> points, size_t most) const {
  if (points.empty() || points.size() % width() != 0 || points.size() / width() > most) {
    return Invalid("a member does not have 1 to ", most, " points of width ", width());
  }
  if (!AllWithin(points, 3 * kMaxMagnitude)) {
    return Invalid("a member holds a number that is out of range");
  }
  return absl::OkStatus();
}

absl::StatusOr<Matrix> Preprocessor::WidenAll(std::span<const float> points, size_t most) const {
  MILSERVE_RETURN_IF_ERROR(CheckPoints(points, most));
  Matrix widened(points.size() / width(), applied_width());
  for (size_t k = 0; k < widened.rows(); ++k) Widen(&points[k * width()], widened.Row(k));
  return widened;
}

absl::Status Preprocessor::ApplyAndCompact(BagView bag, std::span<const uint32_t> rows,
                                           MutableRows out) const {
  Matrix applied(std::min(rows.size(), kRowTile), applied_width());
  float norms[kRowTile];
  float radii[kRowTile];
  for (size_t first = 0, count = 0; first < rows.size(); first += count) {
    // Neighbouring rows go together.
    count = 1;
    while (count < kRowTile && first + count < rows.size() &&
           rows[first + count] == rows[first] + count) {
      ++count;
    }
    const size_t next = first + count < rows.size() ? rows[first + count] : rows[first] + count;
    const BagView upcoming = bag.Rows(next, std::min(count, bag.rows() - next));
    MILSERVE_RETURN_IF_ERROR(Apply(bag.Rows(rows[first], count), rows[first],
                                   applied.mutable_view().Slice(0, count), norms, radii,
                                   upcoming.bytes())
                                 .status());
    for (size_t i = 0; i < count; ++i) Compact(applied.Row(i), out.Row(first + i));
  }
  return absl::OkStatus();
}

}  // namespace milserve
