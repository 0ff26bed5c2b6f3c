#ifndef MILSERVE_CORE_KERNELS_POINT_SET_H_
#define MILSERVE_CORE_KERNELS_POINT_SET_H_

#include "core/kernels/matrix.h"

namespace milserve {

// Points laid out for the kernels of distances.h. Immutable.
class PointSet {
 public:
  enum class Layout {
    // A vector holds many features of one point: no padding of the points, but each
    // product ends in a sum over lanes. Best for few, wide points.
    kByPoint,
    // A vector holds one feature of many points, in panels of kPadding points.
    kByFeature,
  };
  static constexpr size_t kPointTile = 4;

  // Where a point's first feature lies among values() of kByFeature. The next lies kPadding on.
  static constexpr size_t PanelOffset(size_t point, size_t features) {
    return point / kPadding * kPadding * features + point % kPadding;
  }

  PointSet() = default;
  // Picks the layout that takes fewer operations.
  explicit PointSet(Rows points);
  PointSet(Rows points, Layout layout);

  size_t size() const { return size_; }
  Layout layout() const { return layout_; }
  const float* values() const { return values_.data(); }
  // Squared lengths, padded with zeros.
  const float* norms() const { return norms_.data(); }

 private:
  size_t size_ = 0;
  Layout layout_ = Layout::kByPoint;
  Floats values_;
  Floats norms_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_POINT_SET_H_
