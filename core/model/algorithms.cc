#include "core/model/algorithms.h"

#include "core/jc2mil/algorithm.h"
#include "core/misboost/algorithm.h"

namespace milserve {

std::span<const Algorithm* const> Algorithms() {
  // The paper recipe takes the first unless it is told otherwise.
  static constexpr const Algorithm* kAll[] = {&misboost::kAlgorithm, &jc2mil::kAlgorithm};
  return kAll;
}

}  // namespace milserve
