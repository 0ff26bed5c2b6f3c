#ifndef MILSERVE_CORE_LEARNERS_SUMMARY_RIDGE_PATH_H_
#define MILSERVE_CORE_LEARNERS_SUMMARY_RIDGE_PATH_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/kernels/matrix.h"

namespace milserve::summary {

inline constexpr size_t kRidgeSteps = 48;

// Least squares with an intercept, on the rows whose `used` is not 0.
struct RidgeProblem {
  std::vector<uint8_t> used;
  std::span<const double> response;
};

// For each problem, the weights [penalty][column] that minimize the mean squared error plus each
// penalty times the squared weights. Up to kRidgeSteps steps of Lanczos's method give one small
// basis for all penalties, and the problems share each pass over `design`.
absl::StatusOr<std::vector<Matrix>> SolveRidgePaths(Rows design,
                                                    std::span<const RidgeProblem> problems,
                                                    std::span<const double> penalties,
                                                    Progress progress = {});

}  // namespace milserve::summary

#endif  // MILSERVE_CORE_LEARNERS_SUMMARY_RIDGE_PATH_H_
