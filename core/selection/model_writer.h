// Turning fitted members into the content of a model file.
#ifndef MILSERVE_CORE_SELECTION_MODEL_WRITER_H_
#define MILSERVE_CORE_SELECTION_MODEL_WRITER_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/selection/recipe.h"

namespace milserve {

// Fills the preprocessings, the scores and the card's counts of them. `fitted` has the
// shape of the plans' parts.
void WriteScores(const std::vector<ScorePlan>& plans,
                 const std::vector<std::vector<FittedMember>>& fitted, v1::ModelData& model);

// Fills all that is taken from the training bags but for the threshold. Call WriteScores first.
absl::Status WriteTrainingData(const Problem& problem, std::span<const uint32_t> bags,
                               v1::ModelData& model, Progress progress);

// Fills the card's candidates and inner figures. Set the threshold first.
void WriteValidation(const Validation& validation, const std::vector<ScorePlan>& plans,
                     v1::ModelData& model);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_MODEL_WRITER_H_
