// Data with one file for each bag.
#ifndef MILSERVE_CLIENT_READERS_BAG_FILES_H_
#define MILSERVE_CLIENT_READERS_BAG_FILES_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/readers/draft.h"
#include "client/readers/read_options.h"

namespace milserve::client {

// In lower case, with its dot.
std::string ExtensionOf(const std::filesystem::path& path);

bool IsBagFile(const std::filesystem::path& path);

// An error with a way round it if the file is a pickle, an archive or a workbook.
absl::Status RefuseForeignFormat(const std::filesystem::path& path);

// In order of name. An error if there are none.
absl::StatusOr<std::vector<std::filesystem::path>> ListBagFiles(
    const std::filesystem::path& folder);

// One such file, or a folder of them in order of name. A bag's id is its file's stem.
absl::StatusOr<Draft> ReadBagFiles(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_BAG_FILES_H_
