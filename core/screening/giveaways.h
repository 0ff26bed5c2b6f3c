// Features from which a model would read the answer, and not learn it.
#ifndef MILSERVE_CORE_SCREENING_GIVEAWAYS_H_
#define MILSERVE_CORE_SCREENING_GIVEAWAYS_H_

#include <set>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/outcome/targets.h"

namespace milserve {

// The features, from 0, that `kept` gives by name or by position from 1.
absl::StatusOr<std::set<size_t>> FindKept(const DataSet& data, std::span<const std::string> kept);

// InvalidArgument if `kept` names no feature, or if a feature that it does not name is called
// like a patient's id, a batch or a counter. Reads no features.
absl::Status CheckFeatureNames(const DataSet& data, std::span<const std::string> kept);

// InvalidArgument, naming them, if features that are not `kept` copy the outcome: each instance
// holds it with next to no noise, or the bags' greatest or least value is a code for it, as with
// a column of instance labels. Then as CheckFeatureBehaviour.
absl::Status CheckGiveaways(const DataSet& data, const Targets& targets,
                            std::span<const std::string> kept, Progress progress = {});

// The same for the covariates of `model`, and InvalidArgument if a bag's are not usable. Reads no
// features.
absl::Status CheckCovariateGiveaways(const DataSet& data, const Targets& targets,
                                     const v1::ModelSignature& model);

}  // namespace milserve

#endif  // MILSERVE_CORE_SCREENING_GIVEAWAYS_H_
