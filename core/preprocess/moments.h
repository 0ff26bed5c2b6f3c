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

// `bags` is not empty and has passed CheckValues.
absl::StatusOr<ColumnMoments> ComputeMoments(std::span<const BagView> bags, Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_PREPROCESS_MOMENTS_H_
