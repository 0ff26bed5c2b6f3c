// The kernel that grows randomized trees.
#ifndef MILSERVE_CORE_KERNELS_SPLITS_H_
#define MILSERVE_CORE_KERNELS_SPLITS_H_

#include <array>
#include <cstdint>
#include <span>

#include "core/kernels/matrix.h"

namespace milserve {

// One split on each of some neighbouring columns.
struct Splits {
  static constexpr size_t kCount = kPadding;

  // Bags up to this value go to one side.
  std::array<float, kCount> thresholds;
  // How far that lowers the sum of squared errors; -1 if the column is as good as constant.
  std::array<float, kCount> gains;
};

// Splits `bags` on the columns of table[bag][column] from `first`, each at that one of `fractions`
// of the way from its least value to its greatest. `means` is the padded mean of
// responses[bag][output] over these bags.
Splits TrySplits(const Rows& table, size_t first, std::span<const uint32_t> bags,
                 const Rows& responses, const float* means, const float* fractions);

}  // namespace milserve

#endif  // MILSERVE_CORE_KERNELS_SPLITS_H_
