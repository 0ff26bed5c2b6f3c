#include "client/cli/inputs.h"

#include "client/cli/console.h"
#include "client/cpp/text.h"
#include "client/readers/read_bags.h"
#include "core/base/status.h"

namespace milserve::client {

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
  const v1::ModelSignature& signature = found.signature();

  ReadOptions options = arguments.read;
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
