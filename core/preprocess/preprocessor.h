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
  static absl::StatusOr<Preprocessor> Create(const v1::Preprocessing& data, size_t features,
                                             Gaps gaps = Gaps::kRefused);

  const v1::Preprocessing& data() const { return data_; }
  // Columns of stored points and of compacted rows.
  size_t width() const { return projected() ? projection_.size() : kept_.size(); }
  // Columns that Apply writes.
  size_t applied_width() const { return projected() ? projection_.size() : features_; }

  // Multiplications that each instance costs.
  size_t work_per_row() const { return Padded(features_) * (kPadding + projection_.size()); }

  // Fills `out`, each row's squared length in `norms`, and its squared distance from the centre in
  // `radii`. Where gaps are allowed they take the centre's value, and it returns how many did.
  // InvalidArgument for a value that is not finite or too large; `rows_before` rows of the bag
  // precede `raw`. It may draw the bytes of `upcoming` into the cache.
  absl::StatusOr<size_t> Apply(const BagView& raw, size_t rows_before, const MutableRows& out,
                               float* norms, float* radii, absl::string_view upcoming = {}) const;
  // From a row of applied_width() to one of width(), and the reverse.
  void Compact(const float* applied, float* out) const;
  void Widen(const float* point, float* out) const;

  // InvalidArgument unless these are 1 to `most` row-major points of width(), within range.
  absl::Status CheckPoints(std::span<const float> points, size_t most) const;
  // The same, and widens each.
  absl::StatusOr<Matrix> WidenAll(std::span<const float> points, size_t most) const;
  // The compacted form of a bag's `rows`, written to `out`.
  absl::Status ApplyAndCompact(BagView bag, std::span<const uint32_t> rows, MutableRows out) const;

 private:
  Preprocessor() = default;
  bool projected() const { return projection_.size() > 0; }
  // `norms` has the rows' squared lengths before the projection.
  void AddRests(const MutableRows& projected, const float* norms) const;

  v1::Preprocessing data_;
  size_t features_ = 0;
  Gaps gaps_ = Gaps::kRefused;
  std::vector<uint32_t> kept_;
  RowScaling scaling_;
  PointSet projection_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_PREPROCESSOR_H_
