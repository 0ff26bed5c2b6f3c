#ifndef MILSERVE_CORE_LEARNERS_RANKS_H_
#define MILSERVE_CORE_LEARNERS_RANKS_H_

#include <bit>
#include <cstdint>

#include "core/kernels/matrix.h"

namespace milserve {

// Orders rows by a distance, which must not be negative, and then by their number.
inline uint64_t DistanceKey(float distance, uint32_t row) {
  return uint64_t{std::bit_cast<uint32_t>(distance)} << 32 | row;
}

// The ranks within each column, from -1/2 to 1/2. Equal distances share a rank.
Matrix RanksOf(const Matrix& distances);

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_RANKS_H_
