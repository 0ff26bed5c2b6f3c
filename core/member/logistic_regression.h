#ifndef MILSERVE_CORE_MEMBER_LOGISTIC_REGRESSION_H_
#define MILSERVE_CORE_MEMBER_LOGISTIC_REGRESSION_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/kernels/matrix.h"

namespace milserve {

struct LinearHead {
  std::vector<double> weights;
  double bias = 0;
};

// Minimizes the weighted log-loss of `targets`, each from 0 to 1, plus ridge / 2 times
// the squared weights, by Newton's method from `start`. The bias is not penalized.
absl::StatusOr<LinearHead> FitLogistic(Rows features, std::span<const float> targets,
                                       std::span<const float> weights, double ridge,
                                       const LinearHead& start, Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_MEMBER_LOGISTIC_REGRESSION_H_
