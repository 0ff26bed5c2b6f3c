#ifndef MILSERVE_CORE_EVALUATION_HAZARD_RATIOS_H_
#define MILSERVE_CORE_EVALUATION_HAZARD_RATIOS_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/evaluation/fold_summary.h"

namespace milserve {

// One Cox model of the held-out scores of one repeat and the covariates, with Efron's rule for
// ties and Wald's intervals. Where a group has several bags, the variance is summed over groups.
// A term that the others determine, or whose ratio has no bound, is left out. Empty if the events
// are too few for the terms, or there are more than 100 of those.
absl::StatusOr<std::vector<v1::HazardRatio>> FitHazardRatios(
    const DataSet& data, std::span<const v1::Covariate> covariates,
    std::span<const Predictions> folds, Progress progress = {});

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_HAZARD_RATIOS_H_
