#ifndef MILSERVE_CORE_BASE_NUMBERS_H_
#define MILSERVE_CORE_BASE_NUMBERS_H_

#include <algorithm>
#include <cmath>
#include <span>

namespace milserve {

// Whether all values are numbers no further than `limit` from zero.
template <typename Values>
bool AllWithin(const Values& values, double limit) {
  return std::all_of(values.begin(), values.end(),
                     [limit](double value) { return std::abs(value) <= limit; });
}

// The values of a protobuf's repeated field.
template <typename Field>
auto SpanOf(const Field& field) {
  return std::span(field.data(), field.size());
}

template <typename Values, typename Field>
void Append(const Values& values, Field* field) {
  field->Add(values.begin(), values.end());
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_NUMBERS_H_
