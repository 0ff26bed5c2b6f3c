// Kernels that read features as users sent them, in float32 or float16.
#ifndef MILSERVE_CORE_KERNELS_SCALING_H_
#define MILSERVE_CORE_KERNELS_SCALING_H_

#include "core/bags/bag_view.h"
#include "core/kernels/matrix.h"

namespace milserve {

struct RowScaling {
  // One for each feature, padded with zeros.
  Floats center;
  Floats scale;
  // 0 cuts nothing.
  float clip = 0;
  // The squared length to give each row; 0 leaves it.
  float squared_length = 0;
};

// Writes (x - center) * scale, clipped and then brought to length, with each row's
// squared length in `norms`, and its squared length before that last step in `radii`.
// False if a value is not finite or a square overflows; the output is then useless.
bool ScaleRows(const BagView& raw, const RowScaling& scaling, const MutableRows& out, float* norms,
               float* radii);

// The rows of the table that bounds each feature.
enum ColumnBound : size_t { kMiddle, kFloor, kCeiling, kColumnBounds };
// The rows of the table that SumColumns fills.
enum ColumnSum : size_t {
  kShift,
  kKnown,
  kShiftedSum,
  kShiftedSquares,
  kLowest,
  kHighest,
  kColumnSums
};

// For each feature, over its values that are not NaN, each brought within its bounds: their
// number, the sum of x - shift and of its square, and the extremes. Sums are in float32, so give
// it at most a few hundred rows.
void SumColumns(BagView raw, Rows bounds, MutableRows sums);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_SCALING_H_
