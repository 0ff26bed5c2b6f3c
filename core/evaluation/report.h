#ifndef MILSERVE_CORE_EVALUATION_REPORT_H_
#define MILSERVE_CORE_EVALUATION_REPORT_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/evaluation/plan.h"
#include "core/outcome/targets.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// Sums up the results of all the plan's splits. The same results give the same report.
// `covariates` are those of the data set, as a model's signature has them.
absl::StatusOr<v1::EvaluationReport> MakeReport(const DataSet& data, const Targets& targets,
                                                const EvaluationPlan& plan,
                                                std::span<const v1::SplitResult> all_results,
                                                std::span<const v1::Covariate> covariates,
                                                Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_REPORT_H_
