#ifndef MILSERVE_CLIENT_READERS_READ_BAGS_H_
#define MILSERVE_CLIENT_READERS_READ_BAGS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/bag_collection.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// Reads a file or a folder in any format of docs/data.md, chosen by its extension. The
// result has at least one bag, and every bag has rows or a fault. The features of array files
// stay on disk, and are checked as they are read. An error names the file and the place.
absl::StatusOr<BagCollection> ReadBags(const std::string& path, const ReadOptions& options = {});
// Several tables, or several folders and files of bags, as one data set. No bag may be in two.
absl::StatusOr<BagCollection> ReadBags(std::span<const std::string> paths,
                                       const ReadOptions& options = {});

// The first few, for a message.
std::string DescribePaths(std::span<const std::string> paths);

// The files that make up the data at `path`, as far as they can be found.
std::vector<std::string> DataFiles(const std::string& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_READ_BAGS_H_
