#ifndef MILSERVE_CORE_OUTCOME_LINEAR_FIT_H_
#define MILSERVE_CORE_OUTCOME_LINEAR_FIT_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/kernels/matrix.h"
#include "core/outcome/objective.h"

namespace milserve {

struct LinearHead {
  std::vector<double> weights = {};
  double bias = 0;
  // What FitLinear reached.
  double loss = 0;
};

// Minimizes the objective of `features` times the weights plus the bias, plus ridge / 2 times
// the squared weights, by Newton's method from `start`. It ends when a step gains less than
// `small_gain`. Fails only if it is cancelled.
absl::StatusOr<LinearHead> FitLinear(Rows features, const Objective& objective, double ridge,
                                     const LinearHead& start, Progress progress = {},
                                     double small_gain = 1e-12);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_LINEAR_FIT_H_
