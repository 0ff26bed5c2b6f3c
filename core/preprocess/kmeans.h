#ifndef MILSERVE_CORE_PREPROCESS_KMEANS_H_
#define MILSERVE_CORE_PREPROCESS_KMEANS_H_

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/base/random.h"
#include "core/kernels/matrix.h"

namespace milserve {

// The centres of the tightest of `restarts` runs of k-means++, which run in parallel.
// Returns at most as many centres as there are rows. Large inputs are sampled.
absl::StatusOr<Matrix> KMeans(const Matrix& rows, size_t count, size_t restarts, Random random,
                              Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_KMEANS_H_
