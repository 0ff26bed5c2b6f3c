#ifndef MILSERVE_CORE_BASE_LOGISTIC_H_
#define MILSERVE_CORE_BASE_LOGISTIC_H_

#include <algorithm>
#include <cmath>

namespace milserve {

inline double Sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// The negative log-likelihood of a label under the given log-odds.
inline double LogLoss(double log_odds, bool positive) {
  const double margin = positive ? log_odds : -log_odds;
  return std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
}

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_LOGISTIC_H_
