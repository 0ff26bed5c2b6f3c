#ifndef MILSERVE_CORE_OUTCOME_THRESHOLD_H_
#define MILSERVE_CORE_OUTCOME_THRESHOLD_H_

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/outcome/targets.h"

namespace milserve {

// InvalidArgument unless the threshold or target sensitivity of `settings`, if it has one, is in
// range and suits a model of that signature.
absl::Status CheckThresholdSettings(const v1::TrainingSettings& settings,
                                    const v1::ModelSignature& model);

// The threshold that `settings` ask for, if any. `positive_scores` holds the out-of-fold log-odds
// of the positive bags, descending, which are of that many groups; 0 means one each. Only a target
// sensitivity reads them.
std::optional<v1::Threshold> AskedThreshold(const v1::TrainingSettings& settings,
                                            std::span<const double> positive_scores,
                                            size_t positive_groups = 0);

// Writes the threshold of two classes, or of each label, from the bags' scores as [output][bag].
void FitThresholds(const Targets& targets, std::span<const uint32_t> bags,
                   const v1::TrainingSettings& settings,
                   const std::vector<std::vector<double>>& scores, v1::ModelData& model);

// The same from the recalibrated scores of a new site's bags, whatever the model's recipe. Their
// mean probability stands for the share of positive bags, since it is held back as they are.
void FitSiteThresholds(const Targets& targets, std::span<const uint32_t> bags,
                       const std::vector<std::vector<double>>& scores, v1::ModelData& model);

// Gives a trained model of two classes the threshold or target sensitivity of `wanted`.
// FailedPrecondition for a target sensitivity if the model holds no out-of-fold scores.
absl::Status ReplaceThreshold(const v1::TrainingSettings& wanted, v1::ModelData& model);

}  // namespace milserve

#endif  // MILSERVE_CORE_OUTCOME_THRESHOLD_H_
