// The witness model: each instance gets a score, and the bag a soft maximum of those. The score is
// that of the search's detector, or it is linear. Witnesses are often unusual, so the linear score
// takes an instance's distance from the centre as a feature.
#ifndef MILSERVE_CORE_LEARNERS_WITNESS_FAMILY_H_
#define MILSERVE_CORE_LEARNERS_WITNESS_FAMILY_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve::witness {

// What the recipe tries, with given values held fixed. InvalidArgument for a setting out of range.
absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape);

// InvalidArgument unless the members are well formed.
absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members);

}  // namespace milserve::witness

#endif  // MILSERVE_CORE_LEARNERS_WITNESS_FAMILY_H_
