// Files that are never seen half written. Errors name the path.
#ifndef MILSERVE_CLIENT_REPORT_OUTPUT_FILE_H_
#define MILSERVE_CLIENT_REPORT_OUTPUT_FILE_H_

#include <filesystem>
#include <ostream>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace milserve::client {

// Creates or replaces the file with what `write` writes. Whatever fails, and even if the process
// is killed, the path holds the old file or the whole new one. The file keeps its permissions, and
// a symbolic link keeps pointing to it. A pipe, a device or /dev/stdout is simply written to.
absl::Status WriteFile(const std::string& path, absl::FunctionRef<void(std::ostream&)> write);

// The error that WriteFile would give before its first byte. Changes nothing.
absl::Status CheckWritable(const std::string& path);

// The absolute path, free of links, that WriteFile would write. It need not exist.
std::filesystem::path Destination(const std::filesystem::path& path);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_REPORT_OUTPUT_FILE_H_
