#ifndef MILSERVE_CORE_EVALUATION_REPORT_H_
#define MILSERVE_CORE_EVALUATION_REPORT_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/base/progress.h"
#include "core/evaluation/bag_column.h"
#include "core/outcome/targets.h"
#include "milserve/v1/evaluation.pb.h"

namespace milserve {

// Sums up the results of all splits of one evaluation. The same results give the same report.
// `by`, unless it is null, gives the subgroups.
absl::StatusOr<v1::EvaluationReport> MakeReport(const DataSet& data, const Targets& targets,
                                                std::span<const v1::SplitResult> results,
                                                const BagColumn* by = nullptr,
                                                Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_REPORT_H_
