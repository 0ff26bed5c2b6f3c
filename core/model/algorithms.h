#ifndef MILSERVE_CORE_MODEL_ALGORITHMS_H_
#define MILSERVE_CORE_MODEL_ALGORITHMS_H_

#include <span>

#include "core/member/algorithm.h"

namespace milserve {

std::span<const Algorithm* const> Algorithms();

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_ALGORITHMS_H_
