// Whether one model or recipe did better than another on the same bags.
#ifndef MILSERVE_CORE_EVALUATION_COMPARISON_H_
#define MILSERVE_CORE_EVALUATION_COMPARISON_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// A finished evaluation. Every prediction has its group.
struct Evaluated {
  v1::EvaluationReport report;
  std::vector<v1::SplitResult> results = {};
};

// Matches bags by id. Bags that either side has in one group are resampled together.
// FailedPrecondition, with an example, if the tested bags, their outcomes or the folds differ.
absl::StatusOr<v1::Comparison> CompareEvaluations(Evaluated first, Evaluated second,
                                                  Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_COMPARISON_H_
