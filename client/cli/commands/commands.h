// One function for each command. Each prints its result, and leaves errors to the caller.
#ifndef MILSERVE_CLIENT_CLI_COMMANDS_COMMANDS_H_
#define MILSERVE_CLIENT_CLI_COMMANDS_COMMANDS_H_

#include "absl/status/status.h"
#include "client/cli/flags/arguments.h"
#include "client/cpp/client.h"

namespace milserve::client {

inline constexpr size_t kMaxModelBytes = size_t{1} << 30;

absl::Status Inspect(const Arguments& arguments);
absl::Status Convert(const Arguments& arguments);
absl::Status FindMarks(const Arguments& arguments);

absl::Status Train(const Client& client, const Arguments& arguments);
absl::Status Evaluate(const Client& client, const Arguments& arguments);
absl::Status Compare(const Client& client, const Arguments& arguments);
absl::Status Predict(const Client& client, const Arguments& arguments);
absl::Status Localize(const Client& client, const Arguments& arguments);
absl::Status CheckHealth(const Client& client, const Arguments& arguments);

absl::Status ListJobs(const Client& client, const Arguments& arguments);
absl::Status ShowJob(const Client& client, const Arguments& arguments);
absl::Status WatchJob(const Client& client, const Arguments& arguments);
absl::Status CancelJob(const Client& client, const Arguments& arguments);
absl::Status DeleteJob(const Client& client, const Arguments& arguments);
absl::Status ShowHeatMaps(const Client& client, const Arguments& arguments);

absl::Status ListModels(const Client& client, const Arguments& arguments);
absl::Status ShowModel(const Client& client, const Arguments& arguments);
absl::Status ExportModel(const Client& client, const Arguments& arguments);
absl::Status ImportModel(const Client& client, const Arguments& arguments);
absl::Status PromoteModel(const Client& client, const Arguments& arguments);
absl::Status RollbackModel(const Client& client, const Arguments& arguments);
absl::Status DiffModels(const Client& client, const Arguments& arguments);
absl::Status UnpinModel(const Client& client, const Arguments& arguments);
absl::Status SetThreshold(const Client& client, const Arguments& arguments);
absl::Status Recalibrate(const Client& client, const Arguments& arguments);
absl::Status DeleteModel(const Client& client, const Arguments& arguments);

absl::Status ListDatasets(const Client& client, const Arguments& arguments);
absl::Status DeleteDataset(const Client& client, const Arguments& arguments);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_COMMANDS_COMMANDS_H_
