// Turning a recipe's plans into the content of a model file.
#ifndef MILSERVE_CORE_SELECTION_MODEL_WRITER_H_
#define MILSERVE_CORE_SELECTION_MODEL_WRITER_H_

#include <span>
#include <vector>

#include "core/selection/recipe.h"

namespace milserve {

// Fits the plans' members on all training bags, and returns a model with all that prediction needs.
// `signature` lacks only the thresholds.
absl::StatusOr<v1::ModelData> FinishModel(const Findings& findings, const TrainingSplit& split,
                                          const std::vector<ScorePlan>& plans,
                                          const v1::ModelSignature& signature,
                                          const v1::TrainingSettings& settings, Progress progress);

// Fills the card of a finished model, whose settings it already holds, but for the notes.
absl::Status WriteCard(const DataSet& data, const Findings& findings,
                       const std::vector<ScorePlan>& plans, v1::ModelData& model);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_MODEL_WRITER_H_
