// Data with one file for each bag.
#ifndef MILSERVE_CLIENT_READERS_BAG_FILES_H_
#define MILSERVE_CLIENT_READERS_BAG_FILES_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "client/readers/draft.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// One such file, or all below a folder in order of their paths. A bag's id is that path without
// its extension.
absl::StatusOr<Draft> ReadBagFiles(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_BAG_FILES_H_
