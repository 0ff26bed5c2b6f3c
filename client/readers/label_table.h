#ifndef MILSERVE_CLIENT_READERS_LABEL_TABLE_H_
#define MILSERVE_CLIENT_READERS_LABEL_TABLE_H_

#include "absl/status/status.h"
#include "client/readers/draft.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// Gives the draft's bags their labels, groups and owners from the table `options.labels`.
absl::Status ApplyLabelTable(const ReadOptions& options, Draft& draft);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_LABEL_TABLE_H_
