// Which named features a model uses. It asks the model only for answers, so it holds for any
// family.
#ifndef MILSERVE_CORE_EVALUATION_FEATURE_FINDINGS_H_
#define MILSERVE_CORE_EVALUATION_FEATURE_FINDINGS_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"
#include "core/model/model.h"

namespace milserve {

// Whether the features have names that a reader can use: more than the numbers of an embedding.
bool HasNamedFeatures(const DataSet& data);

// From a sample of `bags`, whose size does not grow with the data. `share`, up to 1, scales it
// down, for one fold of several. Replacement values come from any bag of `data`.
absl::StatusOr<v1::FeatureFindings> FindImportantFeatures(const Model& model, const DataSet& data,
                                                          const BagIndexes& bags, double share = 1,
                                                          Progress progress = {});

// Whether a model's candidates, out of fold, followed the outcome more closely than the luckiest of
// them could by chance. True if the card does not say.
bool LearnedFromInstances(const v1::ModelCard& card);

// The mean of several folds' findings, weighted by their bags. Of two classes, the folds' models
// may find the witnesses in either; only those that agree with most count.
v1::FeatureFindings MergeFindings(std::span<const v1::FeatureFindings* const> all);

}  // namespace milserve

#endif  // MILSERVE_CORE_EVALUATION_FEATURE_FINDINGS_H_
