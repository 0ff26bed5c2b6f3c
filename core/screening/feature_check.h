// Whether each feature of a bag looks as it did in training.
#ifndef MILSERVE_CORE_SCREENING_FEATURE_CHECK_H_
#define MILSERVE_CORE_SCREENING_FEATURE_CHECK_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/bags/bag_view.h"
#include "core/model/model.h"
#include "core/screening/feature_moments.h"

namespace milserve {

// InvalidArgument, naming them, if features are dead (constant where they never were), swapped, or
// far outside their range. What scoring refuses anyway passes here. So does a bag that differs from
// training in many features at once, which is unfamiliar and not broken.
absl::Status CheckFeatureRanges(const Model& model, BagView bag);

// The same for a bag that arrives in pieces, in memory that does not grow with it. For one thread.
// The model must outlive it.
class FeatureCheck {
 public:
  explicit FeatureCheck(const Model& model);

  void Add(BagView rows);
  absl::Status Finish() const;

 private:
  const Model& model_;
  FeatureMoments moments_;
  size_t rows_ = 0;
  // The features that should vary and have not so far, with their values.
  std::vector<std::pair<uint32_t, float>> constant_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_SCREENING_FEATURE_CHECK_H_
