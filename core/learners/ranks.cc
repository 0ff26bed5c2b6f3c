#include "core/learners/ranks.h"

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <vector>

namespace milserve {

Matrix RanksOf(const Matrix& distances) {
  Matrix columns = distances.Transposed();
  std::vector<uint64_t> order(distances.rows());
  for (size_t k = 0; k < columns.rows(); ++k) {
    float* const values = columns.Row(k);
    for (uint32_t row = 0; row < order.size(); ++row) order[row] = DistanceKey(values[row], row);
    boost::sort::pdqsort_branchless(order.begin(), order.end());
    const auto value_at = [&](size_t i) -> float& {
      return values[static_cast<uint32_t>(order[i])];
    };
    for (size_t first = 0, end = 1; first < order.size(); first = end++) {
      while (end < order.size() && value_at(end) == value_at(first)) ++end;
      for (size_t i = first; i < end; ++i) value_at(i) = 0.5F * (first + end) / order.size() - 0.5F;
    }
  }
  return columns.Transposed();
}

}  // namespace milserve
