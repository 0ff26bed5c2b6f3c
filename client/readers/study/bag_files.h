// Data with one file for each bag.
#ifndef MILSERVE_CLIENT_READERS_STUDY_BAG_FILES_H_
#define MILSERVE_CLIENT_READERS_STUDY_BAG_FILES_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/readers/read_options.h"
#include "client/readers/study/draft.h"

namespace milserve::client {

// Each of `paths` is one such file, or a folder, whose files are read in order of their paths
// below it. A bag's id is that path without its extension. An error names the file.
absl::StatusOr<Draft> ReadBagFiles(std::span<const std::string> paths, const ReadOptions& options);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_STUDY_BAG_FILES_H_
