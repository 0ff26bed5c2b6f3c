#ifndef MILSERVE_CORE_JC2MIL_ALGORITHM_H_
#define MILSERVE_CORE_JC2MIL_ALGORITHM_H_

#include "core/member/algorithm.h"

namespace milserve::jc2mil {

extern const Algorithm kAlgorithm;

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_JC2MIL_ALGORITHM_H_
