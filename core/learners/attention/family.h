// Gated attention MIL (Ilse, Tomczak and Welling, 2018). Its classifier is linear, so a bag's score
// is its instances' values weighted by their attention, and contributions are exact.
#ifndef MILSERVE_CORE_LEARNERS_ATTENTION_FAMILY_H_
#define MILSERVE_CORE_LEARNERS_ATTENTION_FAMILY_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve::attention {

// What the recipe tries, with given values held fixed. InvalidArgument for a setting out of range.
absl::StatusOr<std::vector<LearnerPtr>> Learners(const v1::TrainingSettings& settings,
                                                 ProblemShape shape);

// InvalidArgument unless the members are well formed.
absl::StatusOr<ScorerPtr> LoadScorer(const Preprocessor& preprocessor,
                                     std::span<const Member* const> members);

}  // namespace milserve::attention

#endif  // MILSERVE_CORE_LEARNERS_ATTENTION_FAMILY_H_
