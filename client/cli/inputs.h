// The data that a command reads.
#ifndef MILSERVE_CLIENT_CLI_INPUTS_H_
#define MILSERVE_CLIENT_CLI_INPUTS_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cpp/bag_collection.h"
#include "client/cpp/client.h"
#include "client/readers/survey.h"

namespace milserve::client {

// Adds the survey's warnings to those of `data`.
absl::StatusOr<Survey> SurveyData(BagCollection& data, const Arguments& arguments);

// The features that --keep names, as positions from 0 among those of `data`.
absl::StatusOr<std::vector<size_t>> KeptFeatures(const BagCollection& data,
                                                 const v1::TrainingSettings& settings);

struct ModelInput {
  // With its version, so that the whole command uses one.
  v1::ModelRef model;
  v1::ModelId id;
  v1::GetModelResponse found;
  v1::ModelSignature signature;
  // With the model's features and covariates.
  BagCollection data;
};

// Looks up the model `arguments.name`, and reads DATA for it.
absl::StatusOr<ModelInput> ReadForModel(const Client& client, const Arguments& arguments,
                                        Purpose purpose, bool keep_coords = false);

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_INPUTS_H_
