#ifndef MILSERVE_CORE_MISBOOST_ALGORITHM_H_
#define MILSERVE_CORE_MISBOOST_ALGORITHM_H_

#include "core/member/algorithm.h"

namespace milserve::misboost {

extern const Algorithm kAlgorithm;

}  // namespace milserve::misboost

#endif  // MILSERVE_CORE_MISBOOST_ALGORITHM_H_
