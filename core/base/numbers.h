#ifndef MILSERVE_CORE_BASE_NUMBERS_H_
#define MILSERVE_CORE_BASE_NUMBERS_H_

#include <algorithm>
#include <cmath>

namespace milserve {

// Whether all values are numbers no further than `limit` from zero.
template <typename Values>
bool AllWithin(const Values& values, double limit) {
  return std::all_of(values.begin(), values.end(),
                     [limit](double value) { return std::abs(value) <= limit; });
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_NUMBERS_H_
