#ifndef MILSERVE_CLIENT_READERS_STUDY_LABEL_TABLE_H_
#define MILSERVE_CLIENT_READERS_STUDY_LABEL_TABLE_H_

#include "absl/status/status.h"
#include "client/readers/read_options.h"
#include "client/readers/study/bag_matcher.h"
#include "client/readers/study/draft.h"
#include "client/readers/tables/joined_table.h"

namespace milserve::client {

// The `given` or usual column that names the bags. If the usual one names no bag, the only column
// that names most; numbers could do so by accident, and do not count.
absl::StatusOr<size_t> FindIdColumn(const TextTable& table, const std::string& given,
                                    const BagMatcher& matcher);

// The names of the columns of all label tables that can be read.
std::vector<std::string> ListLabelColumns(const ReadOptions& options);

// Gives the draft its facts, groups and owners from the options' label tables, of which there is
// at least one. An error names the table.
absl::Status ApplyLabelTables(const ReadOptions& options, Draft& draft);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_LABEL_TABLE_H_
