#ifndef MILSERVE_CORE_BASE_LOGISTIC_H_
#define MILSERVE_CORE_BASE_LOGISTIC_H_

#include <cmath>

namespace milserve {

inline double Sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_LOGISTIC_H_
