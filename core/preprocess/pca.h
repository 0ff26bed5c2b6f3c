#ifndef MILSERVE_CORE_PREPROCESS_PCA_H_
#define MILSERVE_CORE_PREPROCESS_PCA_H_

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/kernels/matrix.h"

namespace milserve {

// Up to `count` orthonormal directions of greatest variance, one in each row, largest
// first. Uses subspace iteration, so the cost is linear in the number of features.
absl::StatusOr<Matrix> PrincipalAxes(Matrix rows, size_t count, Random random,
                                     Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_PCA_H_
