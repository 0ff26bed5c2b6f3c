#ifndef MILSERVE_CORE_EVALUATION_SUBGROUPS_H_
#define MILSERVE_CORE_EVALUATION_SUBGROUPS_H_

#include <span>

#include "core/base/progress.h"
#include "core/evaluation/bag_column.h"
#include "core/evaluation/measurer.h"

namespace milserve {

// Fills the report's subgroups. Each pools its predictions, since its share of one fold is often
// too small to measure. `inflation` is that of the whole evaluation's FoldSummary.
absl::Status WriteSubgroups(const DataSet& data, const Targets& targets, const BagColumn& column,
                            std::span<const Predictions> folds, double inflation,
                            v1::EvaluationReport& report, Progress progress);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_SUBGROUPS_H_
