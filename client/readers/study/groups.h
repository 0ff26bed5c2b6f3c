// Which bags belong to one subject, and so stay on one side of every split.
#ifndef MILSERVE_CLIENT_READERS_STUDY_GROUPS_H_
#define MILSERVE_CLIENT_READERS_STUDY_GROUPS_H_

#include "absl/status/status.h"
#include "client/readers/study/draft.h"

namespace milserve::client {

// Gives the bags their groups, in one spelling each, from one of the draft's group columns, or
// else from the bags' ids. An error, which changes nothing, if it is unclear which bags belong
// together.
absl::Status AssignGroups(Draft& draft, const ReadOptions& options);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_GROUPS_H_
