#ifndef MILSERVE_CORE_PREPROCESS_MOMENTS_H_
#define MILSERVE_CORE_PREPROCESS_MOMENTS_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/bag_view.h"
#include "core/base/progress.h"

namespace milserve {

// Of each feature, over all instances.
struct ColumnMoments {
  std::vector<double> mean;
  // Exactly 0 for a feature that never varies, and above 0 for any other.
  std::vector<double> deviation;
};

enum class Outliers {
  kCounted,
  // A value far beyond the others of its feature, such as -9999 for "no reading", counts as if
  // it were only 20 typical deviations from the median.
  kBounded,
};

// `bags` is not empty and has passed CheckValues. Values that are NaN are passed over.
absl::StatusOr<ColumnMoments> ComputeMoments(std::span<const BagView> bags, Outliers outliers,
                                             Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_MOMENTS_H_
