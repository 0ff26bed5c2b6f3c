#ifndef MILSERVE_CLIENT_READERS_LABEL_TABLE_H_
#define MILSERVE_CLIENT_READERS_LABEL_TABLE_H_

#include "absl/status/status.h"
#include "client/readers/draft.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// Gives the draft its facts, groups and owners from the options' label tables, of which there is
// at least one. An error names the table.
absl::Status ApplyLabelTables(const ReadOptions& options, Draft& draft);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_LABEL_TABLE_H_
