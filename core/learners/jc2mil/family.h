#ifndef MILSERVE_CORE_LEARNERS_JC2MIL_FAMILY_H_
#define MILSERVE_CORE_LEARNERS_JC2MIL_FAMILY_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve::jc2mil {

// What the recipe of `settings` tries, most useful first, with given values held fixed.
// InvalidArgument for a setting out of range.
absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape);

}  // namespace milserve::jc2mil

#endif  // MILSERVE_CORE_LEARNERS_JC2MIL_FAMILY_H_
