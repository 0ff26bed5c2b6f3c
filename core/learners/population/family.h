// The population model, for outcomes that follow how much of a bag some kind of instance makes up.
// A gate selects a population, and the score is linear in the logarithms of a few gates' shares.
#ifndef MILSERVE_CORE_LEARNERS_POPULATION_FAMILY_H_
#define MILSERVE_CORE_LEARNERS_POPULATION_FAMILY_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve::population {

// What the recipe tries, with given values held fixed. InvalidArgument for a setting out of range.
absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape);

// InvalidArgument unless the members are well formed.
absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members);

}  // namespace milserve::population

#endif  // MILSERVE_CORE_LEARNERS_POPULATION_FAMILY_H_
