// Giving the bags what the tables say of them, by the rules of core/conventions.
#ifndef MILSERVE_CLIENT_READERS_STUDY_BAG_FACTS_H_
#define MILSERVE_CLIENT_READERS_STUDY_BAG_FACTS_H_

#include "absl/status/status.h"
#include "client/readers/read_options.h"
#include "client/readers/study/draft.h"

namespace milserve::client {

// Their outcomes, covariates and strata, with NaN or a blank for what is missing. An error names a
// cell that is not understood, or an absent column.
absl::Status AssignFacts(const Facts& facts, const ReadOptions& options, BagCollection& data);

// Their groups, in one spelling each, from one of the draft's group columns. An error, which
// changes nothing, if it is unclear which.
absl::Status AssignGroupColumn(Draft& draft);
// Where no column gave groups, those that the ids show.
absl::Status AssignGroupsInIds(Draft& draft);

// Gives each class one spelling, and says where there were several.
void UnifyLabels(BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_BAG_FACTS_H_
