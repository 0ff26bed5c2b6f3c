// The rules that a study must meet before anything is learned from it or measured on it.
#ifndef MILSERVE_CORE_CONVENTIONS_STUDY_H_
#define MILSERVE_CORE_CONVENTIONS_STUDY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/conventions/column.h"

namespace milserve {

// Judges the labels, measurements and covariates, and gives warnings. `label_column` may be empty.
// With `of_model`, a trained model knows the classes and the kinds of the covariates.
absl::StatusOr<std::vector<std::string>> CheckOutcomes(BagList bags, const Study& study,
                                                       const std::string& label_column,
                                                       const StudyAnswers& answers, bool of_model);

// Empty, or a sentence on the groups that FindGroupsInIds gave, where they join any bags.
std::string DescribeGroupsInIds(BagList bags, const TextColumn& groups);

}  // namespace milserve

#endif  // MILSERVE_CORE_CONVENTIONS_STUDY_H_
