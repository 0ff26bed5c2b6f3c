// Whether each feature of a bag looks as it did in training.
#ifndef MILSERVE_CORE_NOVELTY_FEATURE_CHECK_H_
#define MILSERVE_CORE_NOVELTY_FEATURE_CHECK_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/bags/bag_view.h"
#include "core/novelty/feature_moments.h"
#include "milserve/v1/model.pb.h"

namespace milserve {

// Checks a bag that may arrive in pieces, in memory that does not grow with it. For one thread. The
// ranges and the signature must outlive it.
class FeatureCheck {
 public:
  FeatureCheck(const v1::FeatureRanges& ranges, const v1::ModelSignature& model)
      : ranges_(ranges), model_(model) {}

  // The next rows, of the model's width.
  void Add(BagView rows);
  // Both are InvalidArgument, naming the features, and take the profile of the same rows. A dead
  // feature is constant where it never was.
  absl::Status FindDead(const BagProfile& profile) const;
  // Those that are swapped, or far outside their range. A bag that differs from training in many
  // features at once passes, as it is unfamiliar and not broken.
  absl::Status FindStrays(const BagProfile& profile) const;

 private:
  bool CanJudge(const BagProfile& profile) const;

  const v1::FeatureRanges& ranges_;
  const v1::ModelSignature& model_;
  size_t rows_ = 0;
  // The features that should vary and have not so far, with their values.
  std::vector<std::pair<uint32_t, float>> constant_;
};

}  // namespace milserve

#endif  // MILSERVE_CORE_NOVELTY_FEATURE_CHECK_H_
