#ifndef MILSERVE_CORE_LEARNERS_RANKS_H_
#define MILSERVE_CORE_LEARNERS_RANKS_H_

#include <algorithm>
#include <utility>
#include <vector>

#include "core/kernels/matrix.h"

namespace milserve {

// Writes the ranks within one column, from -1/2 to 1/2. Equal values share a rank.
inline void WriteRanks(const Matrix& values, size_t column, Matrix& ranks, size_t out_column) {
  std::vector<std::pair<float, uint32_t>> order(values.rows());
  for (uint32_t row = 0; row < order.size(); ++row) order[row] = {values.Row(row)[column], row};
  std::ranges::sort(order);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) ++end;
    const float rank = 0.5F * (first + end) / order.size() - 0.5F;
    for (size_t i = first; i < end; ++i) ranks.Row(order[i].second)[out_column] = rank;
  }
}

}  // namespace milserve

#endif  // MILSERVE_CORE_LEARNERS_RANKS_H_
