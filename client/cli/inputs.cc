#include "client/cli/inputs.h"

#include <algorithm>

#include "client/cli/console.h"
#include "client/cpp/text.h"
#include "client/readers/read_bags.h"
#include "client/report/answers.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// The model decides the task, the covariates and whether to impute. Flags may only agree.
absl::Status TakeOutcomeOfModel(const v1::ModelSignature& model, ReadOptions& options) {
  const v1::Task task = model.outcome().task();
  if (options.task.value_or(task) != task) {
    return Invalid("the model's task is ", TaskText(task), "; leave out --task");
  }
  if (options.impute && !model.imputes()) {
    return Invalid("this model cannot fill missing values; train one with --missing impute");
  }
  std::vector<std::string> covariates;
  for (const v1::Covariate& one : model.covariates()) covariates.push_back(one.name());
  for (const std::string& given : options.covariates) {
    if (std::ranges::count(covariates, NameKey(given), NameKey) > 0) continue;
    return Invalid("the model has no covariate ", Quote(given),
                   "; leave out --covariates, since it finds its own by name");
  }
  options.task = task;
  options.model_outcome = model.outcome();
  options.covariates = std::move(covariates);
  options.impute = model.imputes();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> SurveyData(BagCollection& data, const Arguments& arguments) {
  absl::StatusOr<Survey> survey = SurveyBags(data, ProgressBar("Checking").AsProgress());
  MILSERVE_RETURN_IF_ERROR(Within(survey.status(), Printable(arguments.data)));
  data.warnings.insert(data.warnings.end(), survey->warnings.begin(), survey->warnings.end());
  return survey;
}

absl::StatusOr<std::vector<size_t>> KeptFeatures(const BagCollection& data,
                                                 const v1::TrainingSettings& settings) {
  std::vector<size_t> kept;
  for (const std::string& column : settings.keep_features()) {
    const absl::StatusOr<size_t> feature = data.FindFeature(column);
    MILSERVE_RETURN_IF_ERROR(Within(feature.status(), "--keep"));
    kept.push_back(*feature);
  }
  return kept;
}

absl::StatusOr<ModelInput> ReadForModel(const Client& client, const Arguments& arguments,
                                        Purpose purpose, bool keep_coords) {
  ModelInput input;
  MILSERVE_ASSIGN_OR_RETURN(input.model, ParseModelRef(arguments.name));
  MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse found, client.GetModel(input.model));
  input.model.set_version(found.version().id().version());
  input.found = found;
  input.id = found.version().id();
  const v1::ModelSignature& signature = input.signature = found.signature();

  ReadOptions options = arguments.read;
  MILSERVE_RETURN_IF_ERROR(TakeOutcomeOfModel(signature, options));
  options.purpose = purpose;
  options.keep_coords = keep_coords;
  if (!arguments.by_position) {
    options.model_features.assign(signature.feature_names().begin(),
                                  signature.feature_names().end());
  }
  options.model_width = signature.features();
  if (!arguments.whole_bags) options.model_bag_by = signature.bag_by();
  MILSERVE_ASSIGN_OR_RETURN(input.data, ReadBags(arguments.data, options));
  input.data.by_position = arguments.by_position;
  input.data.whole_bags = arguments.whole_bags;
  MILSERVE_RETURN_IF_ERROR(Within(FitToModel(signature, input.data), Printable(arguments.data)));
  return input;
}

}  // namespace milserve::client
