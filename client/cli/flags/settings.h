// Training settings as KEY=VALUE. The keys are the fields of proto/milserve/v1/settings.proto.
#ifndef MILSERVE_CLIENT_CLI_FLAGS_SETTINGS_H_
#define MILSERVE_CLIENT_CLI_FLAGS_SETTINGS_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "milserve/v1/settings.pb.h"

namespace milserve::client {

// A bare key is a top-level field, or else goes to each algorithm in use that has it.
// ALGORITHM.KEY names one, and wins over the bare key. Ranges are left to the server.
absl::StatusOr<v1::TrainingSettings> ParseSettings(std::span<const std::string> assignments);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_FLAGS_SETTINGS_H_
