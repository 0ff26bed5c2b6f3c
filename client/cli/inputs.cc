#include "client/cli/inputs.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "client/cli/console.h"
#include "client/cpp/files.h"
#include "client/cpp/text.h"
#include "client/readers/read_bags.h"
#include "client/readers/survey.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

namespace fs = std::filesystem;

absl::Status CheckOutput(const std::string& path, bool is_folder, const Arguments& arguments) {
  if (path.empty()) return absl::OkStatus();
  std::error_code ignored;
  const std::string failure = "cannot write " + Printable(path);
  const bool exists = fs::exists(path, ignored);
  if (exists && fs::is_directory(path, ignored) != is_folder) {
    return absl::ErrnoToStatus(is_folder ? ENOTDIR : EISDIR, failure);
  }
  if (is_folder) return absl::OkStatus();
  for (const std::string& input : {arguments.data, arguments.read.labels, arguments.folds_file}) {
    if (fs::equivalent(path, input, ignored)) return Invalid(failure, ": it is also an input");
  }
  const fs::path needed = exists ? fs::path(path) : fs::absolute(path, ignored).parent_path();
  return access(needed.c_str(), W_OK) == 0 ? absl::OkStatus() : absl::ErrnoToStatus(errno, failure);
}

}  // namespace

absl::Status CheckOutputs(const Arguments& arguments) {
  if (!arguments.output.empty() && arguments.output == arguments.report) {
    return Invalid("--output and --report name the same file");
  }
  MILSERVE_RETURN_IF_ERROR(CheckOutput(arguments.output, false, arguments));
  MILSERVE_RETURN_IF_ERROR(CheckOutput(arguments.report, false, arguments));
  return CheckOutput(arguments.geojson, true, arguments);
}

absl::Status WriteOutput(const std::string& path, absl::FunctionRef<void(std::ostream&)> write) {
  if (path.empty()) return absl::OkStatus();
  MILSERVE_RETURN_IF_ERROR(WriteFile(path, write));
  Note("wrote " + path);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<size_t>> SurveyData(BagCollection& data) {
  ProgressBar bar("Checking");
  MILSERVE_ASSIGN_OR_RETURN(Survey survey, SurveyBags(data, bar.AsProgress()));
  data.warnings.insert(data.warnings.end(), survey.warnings.begin(), survey.warnings.end());
  return std::move(survey.constant_features);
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
  MILSERVE_ASSIGN_OR_RETURN(input.data, ReadBags(arguments.data, options));
  if (arguments.by_position) input.data.feature_names.clear();
  MILSERVE_RETURN_IF_ERROR(
      Within(input.data.MatchFeatures(signature.features(), options.model_features),
             Printable(arguments.data)));
  return input;
}

}  // namespace milserve::client
