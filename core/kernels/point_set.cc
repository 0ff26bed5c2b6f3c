#include "core/kernels/point_set.h"

#include "core/kernels/distances.h"

namespace milserve {
namespace {

PointSet::Layout CheaperLayout(Rows points) {
  constexpr size_t kLaneSumCost = 3;
  const size_t by_point =
      RoundUp(points.rows, PointSet::kPointTile) * (points.stride() / kPadding + kLaneSumCost);
  const size_t by_feature = Padded(points.rows) / kPadding * points.columns;
  return by_point < by_feature ? PointSet::Layout::kByPoint : PointSet::Layout::kByFeature;
}

}  // namespace

PointSet::PointSet(Rows points) : PointSet(points, CheaperLayout(points)) {}

PointSet::PointSet(Rows points, Layout layout)
    : size_(points.rows), layout_(layout), norms_(Padded(size_)) {
  SquaredNorms(points, norms_.data());
  if (layout == Layout::kByPoint) {
    values_.resize(RoundUp(size_, kPointTile) * points.stride());
    std::copy_n(points.data, size_ * points.stride(), values_.data());
    return;
  }
  values_.resize(Padded(size_) * points.columns);
  for (size_t point = 0; point < size_; ++point) {
    float* const out = &values_[PanelOffset(point, points.columns)];
    const float* const in = points.Row(point);
    for (size_t i = 0; i < points.columns; ++i) out[i * kPadding] = in[i];
  }
}

}  // namespace milserve
