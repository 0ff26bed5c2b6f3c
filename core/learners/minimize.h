#ifndef MILSERVE_CORE_LEARNERS_MINIMIZE_H_
#define MILSERVE_CORE_LEARNERS_MINIMIZE_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/kernels/matrix.h"

namespace milserve {

// Returns the loss at `points` and fills `gradient`, which has their shape.
using PointLoss = absl::FunctionRef<absl::StatusOr<double>(const Matrix& points, Matrix& gradient)>;

// Takes up to `steps` L-BFGS steps, the first of length `unit`, and leaves `points` at
// the lowest loss that it saw. Fails only if `loss` does.
absl::Status Minimize(PointLoss loss, size_t steps, double unit, Matrix& points);

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_MINIMIZE_H_
