// Bags that are the same but for rounding, the order of their instances, or a few instances.
#ifndef MILSERVE_CORE_SCREENING_NEAR_COPIES_H_
#define MILSERVE_CORE_SCREENING_NEAR_COPIES_H_

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"

namespace milserve {

// The extremes that each bag has.
inline constexpr size_t kOutlineDirections = 24;

// Reads all features. Without `weights`, it takes them from these bags. Models store the result, so
// the directions never change.
absl::StatusOr<Outlines> OutlineBags(const DataSet& data, std::vector<float> weights = {},
                                     Progress progress = {});

// Pairs of bags whose extremes agree in many directions in which few other bags do.
std::vector<std::pair<uint32_t, uint32_t>> FindNearCopies(const Outlines& outlines);

}  // namespace milserve

#endif  // MILSERVE_CORE_SCREENING_NEAR_COPIES_H_
