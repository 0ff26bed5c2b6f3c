#ifndef MILSERVE_CORE_EVALUATION_SUBGROUPS_H_
#define MILSERVE_CORE_EVALUATION_SUBGROUPS_H_

#include <span>

#include "core/base/progress.h"
#include "core/evaluation/bag_column.h"
#include "core/evaluation/fold_summary.h"

namespace milserve {

// Fills the report's subgroups. Each pools its predictions, since its share of one fold is often
// too small to measure. `whole` is the summary of `folds`.
absl::Status WriteSubgroups(const DataSet& data, const Targets& targets, const BagColumn& column,
                            std::span<const Predictions> folds, const FoldSummary& whole,
                            v1::EvaluationReport& report, Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_SUBGROUPS_H_
