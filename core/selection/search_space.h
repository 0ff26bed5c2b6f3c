// From a user's settings to the candidates that a recipe tries.
#ifndef MILSERVE_CORE_SELECTION_SEARCH_SPACE_H_
#define MILSERVE_CORE_SELECTION_SEARCH_SPACE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/selection/candidate.h"
#include "milserve/v1/settings.pb.h"

namespace milserve {

// Most useful first. InvalidArgument for a setting that is out of range, or that does
// not fit the others or the number of features and classes.
absl::StatusOr<std::vector<Candidate>> ListCandidates(const v1::TrainingSettings& settings,
                                                      size_t features, size_t classes);

}  // namespace milserve

#endif  // MILSERVE_CORE_SELECTION_SEARCH_SPACE_H_
