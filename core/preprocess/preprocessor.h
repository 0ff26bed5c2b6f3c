#ifndef MILSERVE_CORE_PREPROCESS_PREPROCESSOR_H_
#define MILSERVE_CORE_PREPROCESS_PREPROCESSOR_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/bag_view.h"
#include "core/kernels/point_set.h"
#include "core/kernels/scaling.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// Takes instances into the space in which a member's points live. Immutable.
//
// Dropping constant features would cost prediction a gather, so Apply leaves them in
// place as zeros and the points are widened to match. Training compacts the rows instead.
class Preprocessor {
 public:
  // InvalidArgument unless `data` is finite and fits `features` columns.
  static absl::StatusOr<Preprocessor> Create(const v1::Preprocessing& data, size_t features);

  const v1::Preprocessing& data() const { return data_; }
  // Columns of stored points and of compacted rows.
  size_t width() const { return projected() ? projection_.size() : kept_.size(); }
  // Columns that Apply writes.
  size_t applied_width() const { return projected() ? projection_.size() : features_; }

  // Fills `out`, each row's squared length in `norms`, and its squared distance from the
  // centre in `radii`. InvalidArgument for a value that is not finite or too large;
  // `rows_before` rows of the bag precede `raw`.
  absl::Status Apply(const BagView& raw, size_t rows_before, const MutableRows& out, float* norms,
                     float* radii) const;

  // From a row of applied_width() to one of width(), and the reverse.
  void Compact(const float* applied, float* out) const;
  void Widen(const float* point, float* out) const;

  // The compacted form of a bag's `rows`, written to `out`.
  absl::Status ApplyAndCompact(BagView bag, std::span<const uint32_t> rows, MutableRows out) const;

 private:
  Preprocessor() = default;
  bool projected() const { return projection_.size() > 0; }

  v1::Preprocessing data_;
  size_t features_ = 0;
  std::vector<uint32_t> kept_;
  RowScaling scaling_;
  PointSet projection_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_PREPROCESSOR_H_
