// From the text of a table's cells to the bags' outcomes and covariates.
#ifndef MILSERVE_CLIENT_READERS_STUDY_OUTCOMES_H_
#define MILSERVE_CLIENT_READERS_STUDY_OUTCOMES_H_

#include "absl/status/status.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/read_options.h"
#include "client/readers/study/facts.h"

namespace milserve::client {

// Gives each bag its label or its values, with NaN for those that are missing. A cell that is
// neither missing nor understood is an error.
absl::Status AssignOutcomes(const Facts& facts, BagCollection& data);

// Gives each bag its covariates, blank where they are missing. An error names an absent column.
absl::Status AssignCovariates(const Facts& facts, const ReadOptions& options, BagCollection& data);

// Gives each bag its strata, each value in one spelling. An error names an absent column.
absl::Status AssignStrata(const Facts& facts, const ReadOptions& options, BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_OUTCOMES_H_
