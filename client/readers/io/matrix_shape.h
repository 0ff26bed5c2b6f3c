#ifndef MILSERVE_CLIENT_READERS_IO_MATRIX_SHAPE_H_
#define MILSERVE_CLIENT_READERS_IO_MATRIX_SHAPE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "client/readers/limits.h"
#include "core/base/status.h"

namespace milserve::client {

struct MatrixShape {
  bool operator==(const MatrixShape&) const = default;

  size_t rows = 0;
  size_t features = 0;
};

// How many of a file's rows show whether float32 can hold its columns: about 1 MiB of them.
inline size_t ExactRows(MatrixShape shape) {
  constexpr size_t kMostRows = 2'048;
  return shape.rows == 0 ? 0 : std::min({shape.rows, kMostRows, 2 * kMaxFeatures / shape.features});
}

inline bool IsVector(std::span<const uint64_t> dimensions) {
  return dimensions.size() == 1 && dimensions[0] > 0;
}

// An array as a bag within the limits. A batch of one, (1, n, d), is taken as (n, d), and a vector
// as one instance.
inline absl::StatusOr<MatrixShape> AsMatrix(std::span<const uint64_t> dimensions) {
  if (IsVector(dimensions)) {
    MILSERVE_RETURN_IF_ERROR(CheckShape(1, dimensions[0]));
    return MatrixShape{1, dimensions[0]};
  }
  if (dimensions.size() == 1) return MatrixShape();
  if (dimensions.size() == 3 && dimensions[0] == 1) dimensions = dimensions.subspan(1);
  if (dimensions.size() != 2) {
    return Invalid("its shape is (", absl::StrJoin(dimensions.begin(), dimensions.end(), ", "),
                   "), but a bag is a matrix of (instances, features)");
  }
  MILSERVE_RETURN_IF_ERROR(CheckShape(dimensions[0], dimensions[1]));
  return MatrixShape{dimensions[0], dimensions[1]};
}

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_MATRIX_SHAPE_H_
