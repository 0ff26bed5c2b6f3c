// The largest inputs that any part of milserve accepts.
#ifndef MILSERVE_CORE_BAGS_LIMITS_H_
#define MILSERVE_CORE_BAGS_LIMITS_H_

#include <cstddef>

namespace milserve {

inline constexpr size_t kMaxFeatures = 65'536;
inline constexpr size_t kMaxBagRows = 10'000'000;
inline constexpr size_t kMaxBags = 250'000;
inline constexpr size_t kMaxClasses = 256;
inline constexpr size_t kMaxCovariates = 64;
// Of one covariate.
inline constexpr size_t kMaxCategories = 100;
// Principal components.
inline constexpr size_t kMaxComponents = 1'024;
// For an id, a label, a group or a feature name.
inline constexpr size_t kMaxTextBytes = 1'024;
// Squares of larger features would overflow float32 once summed.
inline constexpr float kMaxMagnitude = 1e15F;

}  // namespace milserve

#endif  // MILSERVE_CORE_BAGS_LIMITS_H_
