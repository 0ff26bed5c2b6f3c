// What must be known of some bags before anything is learned from them, or measured on them.
#ifndef MILSERVE_CORE_SCREENING_SCREEN_H_
#define MILSERVE_CORE_SCREENING_SCREEN_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/bags/data_set.h"
#include "core/base/progress.h"

namespace milserve {

// InvalidArgument, naming them, for ids that differ only in letter case or spaces: they are
// likely halves of one bag. Reads no features.
absl::Status CheckIds(const DataSet& data);

// Reads all features. Returns the same bags with their traits known, and so with copies and near
// copies in one group. InvalidArgument as CheckValues gives it.
absl::StatusOr<DataSet> Screen(const DataSet& data, Gaps gaps, Progress progress = {});

// InvalidArgument if all instances are the same.
absl::Status CheckSomethingVaries(const DataSet& data, Progress progress = {});

// A sentence for each way in which the data was taken otherwise than it was written.
std::vector<std::string> DescribeJoins(const DataSet& data);

}  // namespace milserve

#endif  // MILSERVE_CORE_SCREENING_SCREEN_H_
