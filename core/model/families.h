#ifndef MILSERVE_CORE_MODEL_FAMILIES_H_
#define MILSERVE_CORE_MODEL_FAMILIES_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learners/learner.h"

namespace milserve {

// All that the rest of milserve knows of a family of models. Its settings are the field of
// v1::TrainingSettings that is named as its id.
struct Family {
  v1::Algorithm id;
  v1::MemberData::HeadCase head;
  // One Scorer serves all members whose families have the same function here, and that have the
  // same preprocessing and first shared part. InvalidArgument unless they are well formed.
  absl::StatusOr<ScorerPtr> (*load)(const Preprocessor& preprocessor,
                                    std::span<const Member* const> members);
  // What the recipe of `settings` tries, most useful first, with given values held fixed.
  absl::StatusOr<std::vector<LearnerPtr>> (*learners)(const v1::TrainingSettings& settings,
                                                      ProblemShape shape);
  bool has_paper_recipe = false;
};

std::span<const Family> Families();

}  // namespace milserve

#endif  // MILSERVE_CORE_MODEL_FAMILIES_H_
