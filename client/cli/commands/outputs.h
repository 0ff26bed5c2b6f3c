// The files that a command writes.
#ifndef MILSERVE_CLIENT_CLI_COMMANDS_OUTPUTS_H_
#define MILSERVE_CLIENT_CLI_COMMANDS_OUTPUTS_H_

#include <ostream>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cli/flags/arguments.h"
#include "client/report/geojson.h"

namespace milserve::client {

// Refuses, before any work is done, an output that cannot be written, or that would replace an
// input, another output or someone else's annotations. `slides` are known once DATA is read.
absl::Status CheckOutputs(const Arguments& arguments, std::span<const SlideExport> slides = {});

// Also those above it.
absl::Status MakeFolder(const std::string& path);

// Writes the file and says so. Does nothing if `path` is empty.
absl::Status WriteOutput(const std::string& path, absl::FunctionRef<void(std::ostream&)> write);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_COMMANDS_OUTPUTS_H_
