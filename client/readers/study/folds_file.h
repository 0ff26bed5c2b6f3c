#ifndef MILSERVE_CLIENT_READERS_STUDY_FOLDS_FILE_H_
#define MILSERVE_CLIENT_READERS_STUDY_FOLDS_FILE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"

namespace milserve::client {

struct FoldsFile {
  // For each repeat and then each bag, the fold that tests it; empty if none does.
  std::vector<std::vector<std::string>> repeats;
  std::vector<std::string> warnings;
};

// Reads a table of folds or splits, or a folder of them, as docs/data.md describes. Each must list
// every bag of `data`.
absl::StatusOr<FoldsFile> ReadFolds(const std::string& path, const BagCollection& data);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_FOLDS_FILE_H_
