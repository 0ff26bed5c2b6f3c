// What slideflow writes beside a bag's array.
#ifndef MILSERVE_CLIENT_READERS_FORMATS_SLIDEFLOW_H_
#define MILSERVE_CLIENT_READERS_FORMATS_SLIDEFLOW_H_

#include <filesystem>

#include "absl/status/status.h"
#include "client/readers/formats/formats.h"

namespace milserve::client {

// Adds the tiles' size from bags_config.json and their centres from NAME.index.npz, where those
// files are.
absl::Status ReadSlideflowFiles(const std::filesystem::path& array, const ReadOptions& options,
                                BagFile& file);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_FORMATS_SLIDEFLOW_H_
