// The files that a command line names.
#ifndef MILSERVE_CLIENT_CLI_INPUTS_H_
#define MILSERVE_CLIENT_CLI_INPUTS_H_

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cpp/bag_collection.h"
#include "client/cpp/client.h"

namespace milserve::client {

// Refuses, before any work is done, an output that cannot be written or would replace an input.
absl::Status CheckOutputs(const Arguments& arguments);

// Writes the file and says so. Does nothing if `path` is empty.
absl::Status WriteOutput(const std::string& path, absl::FunctionRef<void(std::ostream&)> write);

// Adds the warnings that only the features can show, and returns the constant features.
absl::StatusOr<std::vector<size_t>> SurveyData(BagCollection& data);

struct ModelInput {
  // With its version, so that the whole command uses one.
  v1::ModelRef model;
  // With the model's features.
  BagCollection data;
};

// Looks up the model `arguments.name`, and reads DATA for it.
absl::StatusOr<ModelInput> ReadForModel(const Client& client, const Arguments& arguments,
                                        Purpose purpose, bool keep_coords = false);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_INPUTS_H_
