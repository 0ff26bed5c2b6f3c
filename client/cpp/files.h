// Whole files. Errors name the path.
#ifndef MILSERVE_CLIENT_CPP_FILES_H_
#define MILSERVE_CLIENT_CPP_FILES_H_

#include <cstddef>
#include <ostream>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace milserve::client {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// Creates or replaces the file with what `write` writes.
absl::Status WriteFile(const std::string& path, absl::FunctionRef<void(std::ostream&)> write);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_FILES_H_
