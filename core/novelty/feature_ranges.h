// Recording what each feature looks like in the training bags, for feature_check.h.
#ifndef MILSERVE_CORE_NOVELTY_FEATURE_RANGES_H_
#define MILSERVE_CORE_NOVELTY_FEATURE_RANGES_H_

#include <span>

#include "absl/status/status.h"
#include "core/bags/bag_view.h"
#include "core/base/progress.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// Widens a model's `feature_ranges` to hold these bags. A model that has none gets them, unless
// there are too few bags to tell. Reads a sample of the rows of each large bag.
absl::Status WriteFeatureRanges(std::span<const BagView> bags, v1::ModelData& model,
                                Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_NOVELTY_FEATURE_RANGES_H_
