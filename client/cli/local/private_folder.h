// Temporary folders that hold users' data, and do not outlive a killed process for long.
#ifndef MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_FOLDER_H_
#define MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_FOLDER_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace milserve::client {

// Only its owner may enter it. It is in use until this process and its forks have ended. First
// removes this user's folders in `parent` that are no longer in use, also those of Python's
// local().
absl::StatusOr<std::string> MakePrivateFolder(const std::filesystem::path& parent);

void RemovePrivateFolder(const std::filesystem::path& folder);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_LOCAL_PRIVATE_FOLDER_H_
