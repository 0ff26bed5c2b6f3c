// What can be reached without looking at the instances, and whether a model does more than that.
#ifndef MILSERVE_CORE_EVALUATION_SHORTCUTS_H_
#define MILSERVE_CORE_EVALUATION_SHORTCUTS_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/evaluation/plan.h"
#include "core/evaluation/standing.h"

namespace milserve {

// Fills the report's shortcuts and verdicts. `results` are those of all the plan's splits, and
// `standing` is on the main ones. Where a column is confounded with the outcome, the verdicts rest
// on the splits that hold its values out. Returns whether, by the verdicts, the bags matter.
absl::StatusOr<bool> JudgeWithShortcuts(const DataSet& data, const Targets& targets,
                                        const EvaluationPlan& plan,
                                        std::span<const v1::SplitResult> results,
                                        const Standing& standing, v1::EvaluationReport& report,
                                        Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_SHORTCUTS_H_
