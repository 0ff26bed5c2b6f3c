// Whether held-out scores follow the outcome more closely than chance would have them.
#ifndef MILSERVE_CORE_EVALUATION_CHANCE_H_
#define MILSERVE_CORE_EVALUATION_CHANCE_H_

#include <optional>
#include <vector>

#include "core/evaluation/fold_summary.h"
#include "core/outcome/targets.h"

namespace milserve {

// For each of `bags`, what a good score of that output would rise with: 1 or 0, the measurement's
// rank, or the log-rank score. NaN is unknown.
std::vector<double> RankResponses(const Targets& targets, size_t output,
                                  std::span<const uint32_t> bags);

// The one-sided p-value of a rank test within the folds, which for two classes is Mann and
// Whitney's. It allows for the likeness of a group's bags, and for folds that train each other's
// models. Absent if there are too few groups, or the outcome does not vary.
std::optional<double> ChancePValue(const Targets& targets, const Folds& folds);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_CHANCE_H_
