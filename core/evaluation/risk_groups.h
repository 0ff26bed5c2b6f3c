#ifndef MILSERVE_CORE_EVALUATION_RISK_GROUPS_H_
#define MILSERVE_CORE_EVALUATION_RISK_GROUPS_H_

#include "core/evaluation/fold_summary.h"

namespace milserve {

// Fills the report's risk groups, and the log-rank test if it is defined. The folds are those of
// one repeat. Where a group has several bags, the test's variance is summed over groups, so
// that a patient's slides do not count as separate evidence.
void WriteRiskGroups(std::span<const Predictions> folds, v1::EvaluationReport& report);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_RISK_GROUPS_H_
