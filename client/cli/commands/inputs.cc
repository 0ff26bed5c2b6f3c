#include "client/cli/commands/inputs.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "client/cli/flags/settings.h"
#include "client/cli/print/console.h"
#include "client/readers/marks/read_marks.h"
#include "client/readers/read_bags.h"
#include "client/readers/tables/columns.h"
#include "client/report/answers.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/conventions/feature_names.h"
#include "core/intake/intake.h"

namespace milserve::client {
namespace {

// The model decides the task, the covariates and whether to impute. Flags may only agree.
absl::Status TakeOutcomeOfModel(const v1::ModelSignature& model, ReadOptions& options) {
  const v1::Task task = model.outcome().task();
  if (options.task.value_or(task) != task) {
    return Invalid("the model's task is ", TaskName(task), "; leave out --task");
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

// The server applies the model's intake. The files must give what that needs.
absl::Status TakeIntakeOfModel(const v1::GetModelResponse& model, const Arguments& arguments,
                               ReadOptions& options) {
  const v1::Intake& intake = model.signature().intake();
  MILSERVE_ASSIGN_OR_RETURN(const v1::TrainingSettings settings, ParseSettings(arguments.settings));
  // A bare "arcsinh" agrees with any cofactor.
  v1::Extraction suited;
  suited.set_arcsinh_cofactor(intake.cofactor());
  MILSERVE_ASSIGN_OR_RETURN(const v1::Intake given, ChooseIntake(settings, suited));
  if (!settings.transform().empty() && TransformText(given) != TransformText(intake)) {
    return Invalid("the model's transform is ", TransformText(intake), ", not ",
                   TransformText(given), "; leave out --transform, since the server applies the ",
                   "model's own, and give values like those that it was trained on");
  }
  if (intake.neighbours() > 0) options.keep_coords = true;
  // Columns that had to be named for training are looked for under those names.
  const auto& trained = model.card().provenance().origin().position_columns();
  if (std::vector names(trained.begin(), trained.end());
      intake.neighbours() > 0 && options.coords.empty() && names.size() == 2 &&
      !NamePositions(names)) {
    options.coords = std::move(names);
  }
  const auto& sections = model.card().provenance().origin().section_columns();
  if (intake.neighbours() > 0 && options.sections.empty() &&
      !std::ranges::all_of(sections, NamesASection))
    options.sections.assign(sections.begin(), sections.end());
  if (options.instance_type.empty() &&
      std::ranges::count(kInstanceTypeNames, NameKey(intake.type_column()), NameKey) == 0) {
    options.instance_type = intake.type_column();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> SurveyData(BagCollection& data, const Arguments& arguments) {
  absl::StatusOr<Survey> survey = SurveyBags(data, ProgressBar("Checking").AsProgress());
  MILSERVE_RETURN_IF_ERROR(Within(survey.status(), DescribePaths(arguments.data)));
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

absl::StatusOr<v1::TrainingSettings> SettingsFor(const BagCollection& data,
                                                 const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(v1::TrainingSettings settings, ParseSettings(arguments.settings));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<size_t> kept, KeptFeatures(data, settings));
  settings.clear_keep_features();
  for (const size_t feature : kept) {
    settings.add_keep_features(data.feature_names.empty() ? absl::StrCat(feature + 1)
                                                          : data.feature_names[feature]);
  }
  return settings;
}

std::string DescribeFiles(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::filesystem::path path : paths)
    names.push_back((path.has_filename() ? path : path.parent_path()).filename());
  return DescribePaths(names);
}

absl::StatusOr<std::vector<v1::BagMarks>> MarksFor(BagCollection& data,
                                                   const Arguments& arguments) {
  if (arguments.marks.empty()) return std::vector<v1::BagMarks>();
  MILSERVE_ASSIGN_OR_RETURN(MarksFile file,
                            ReadMarks(arguments.marks, data,
                                      {.drop_incomplete = arguments.read.drop_incomplete,
                                       .outline_classes = arguments.outline_classes,
                                       .tile_size = arguments.tile_size,
                                       .microns_per_pixel = arguments.microns_per_pixel,
                                       .origin = arguments.origin}));
  data.warnings.insert(data.warnings.end(), file.warnings.begin(), file.warnings.end());
  return std::move(file.bags);
}

v1::Origin OriginOf(const BagCollection& data) {
  const ColumnRoles& roles = data.roles;
  v1::Origin origin;
  origin.set_group_column(roles.group);
  origin.mutable_position_columns()->Assign(roles.position.begin(), roles.position.end());
  for (const absl::string_view name : absl::StrSplit(roles.section, ',', absl::SkipEmpty()))
    origin.add_section_columns(std::string(name));
  *origin.mutable_outcome_columns() = data.outcome.names();
  if (TaskOf(data.outcome).one_class() && !roles.label.empty())
    origin.add_outcome_columns(roles.label);
  if (TaskOf(data.outcome).timed()) origin.add_outcome_columns(roles.event + roles.censored);
  return origin;
}

v1::StudyOptions StudyOptionsOf(const BagCollection& data) {
  const StudyAnswers& answers = data.answers;
  v1::StudyOptions options;
  options.set_no_groups(answers.no_groups);
  options.set_classes(answers.classes);
  options.mutable_event_value()->Assign(answers.event_value.begin(), answers.event_value.end());
  options.mutable_real_values()->Assign(answers.real_values.begin(), answers.real_values.end());
  return options;
}

ReadOptions ScoringOptions(const Arguments& arguments) {
  ReadOptions options = arguments.read;
  options.purpose = Purpose::kPredict;
  return options;
}

absl::StatusOr<ModelInput> ReadForModel(const Client& client, const std::string& model,
                                        ReadOptions options, const Arguments& arguments) {
  ModelInput input;
  MILSERVE_ASSIGN_OR_RETURN(input.model, ParseModelRef(model));
  MILSERVE_ASSIGN_OR_RETURN(input.found, client.GetModel(input.model));
  const v1::ModelVersion& version = input.found.version();
  const bool stands_in = input.model.version() == 0 && version.stands_in_for() > 0;
  input.model.set_version(version.id().version());
  const v1::ModelSignature& signature = input.found.signature();

  MILSERVE_RETURN_IF_ERROR(TakeOutcomeOfModel(signature, options));
  MILSERVE_RETURN_IF_ERROR(TakeIntakeOfModel(input.found, arguments, options));
  if (!arguments.by_position) {
    options.model_features.assign(signature.feature_names().begin(),
                                  signature.feature_names().end());
  }
  options.model_width = signature.features();
  options.model_encoder = signature.encoder();
  options.model_extraction = signature.extraction();
  if (!arguments.whole_bags) options.model_bag_by = signature.bag_by();
  MILSERVE_ASSIGN_OR_RETURN(input.data, ReadBags(arguments.data, options));
  if (stands_in) input.data.warnings.push_back(StandInWarning(version));
  input.data.allow_out_of_range = arguments.allow_out_of_range;
  input.data.by_position = arguments.by_position;
  input.data.whole_bags = arguments.whole_bags;
  MILSERVE_RETURN_IF_ERROR(
      Within(FitToModel(signature, input.data), DescribePaths(arguments.data)));
  return input;
}

}  // namespace milserve::client
