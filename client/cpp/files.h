#ifndef MILSERVE_CLIENT_CPP_FILES_H_
#define MILSERVE_CLIENT_CPP_FILES_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace milserve::client {

// The whole file. An error names the path.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_FILES_H_
