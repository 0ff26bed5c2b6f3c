#ifndef MILSERVE_CLIENT_READERS_STUDY_STACKED_TABLES_H_
#define MILSERVE_CLIENT_READERS_STUDY_STACKED_TABLES_H_

#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "client/readers/study/draft.h"

namespace milserve::client {

// The bags of several files, one file after the other. Their columns may stand in any order, but
// must be the same.
class StackedTables {
 public:
  // An error leaves it to the caller to name `path`.
  absl::Status Add(const std::string& path, Draft table);
  Draft Finish() && { return std::move(whole_); }

 private:
  absl::Status AlignFeatures(Draft& table) const;
  absl::Status AppendFacts(const std::vector<Fact>& from, size_t bags, std::vector<Fact>& to) const;
  void AppendGroups(const Draft& table);
  absl::Status Append(Draft table);

  Draft whole_;
  std::vector<std::string> paths_;
  // The position in `paths_` of each bag's file, by its id.
  std::unordered_map<std::string, size_t> sources_;
  size_t values_ = 0;
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_STACKED_TABLES_H_
