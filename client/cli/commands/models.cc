#include <array>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/flags/settings.h"
#include "client/cli/print/answer_output.h"
#include "client/cli/print/console.h"
#include "client/cli/print/document.h"
#include "client/cli/print/job_output.h"
#include "client/cli/print/model_card.h"
#include "client/cli/print/model_history.h"
#include "client/cpp/files.h"
#include "client/report/message_json.h"
#include "client/report/output_file.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/wording/describe.h"
#include "google/protobuf/util/time_util.h"

namespace milserve::client {
namespace {

void WriteVersion(const v1::ModelVersion& version, JsonWriter& json) {
  WriteModelId(version.id(), json);
  json.Field("serving", version.serving()).Field("pinned", version.pinned());
  json.Field("create_time", google::protobuf::util::TimeUtil::ToString(version.create_time()));
  json.Field("file_bytes", version.file_bytes());
  if (!version.job_id().empty()) json.Field("job_id", version.job_id());
  if (!version.dataset_description().empty())
    json.Field("dataset_description", version.dataset_description());
  if (!version.origin().empty()) json.Field("origin", version.origin());
  if (!version.error().empty()) json.Field("error", version.error());
  if (version.stands_in_for() == 0) return;
  json.Field("stands_in_for", version.stands_in_for()).Field("warning", StandInWarning(version));
}

std::string StatusText(const v1::ModelVersion& version) {
  return absl::StrCat(
      version.serving() ? "serving" : "not serving",
      version.stands_in_for() > 0
          ? absl::StrCat(" in place of the damaged version ", version.stands_in_for())
          : "",
      version.pinned() ? ", pinned" : "",
      version.error().empty() ? "" : ", cannot be loaded: ", version.error());
}

absl::Status PrintVersion(const absl::StatusOr<v1::ModelVersion>& version, bool as_json) {
  MILSERVE_RETURN_IF_ERROR(version.status());
  PrintResult(as_json, absl::StrCat(ModelText(version->id()), " is ", StatusText(*version)),
              [&](JsonWriter& json) { WriteVersion(*version, json); });
  return absl::OkStatus();
}

}  // namespace

absl::Status ListModels(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::ModelVersion> versions, client.ListModels());
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) {
      json.Key("models").Objects(versions, [&](const auto& one) { WriteVersion(one, json); });
    });
    return absl::OkStatus();
  }
  std::vector<Row> rows = {{"model", "digest", "size", "created", "status"}};
  for (const v1::ModelVersion& one : versions) {
    rows.push_back({ModelText(one.id()), one.id().digest().substr(0, 12),
                    BytesText(one.file_bytes()), TimeText(one.create_time().seconds()),
                    StatusText(one)});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

absl::Status ShowModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef ref, ParseModelRef(arguments.name));
  MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse model, client.GetModel(ref));
  v1::GetModelHistoryResponse history;
  // A file has none. The card needs no database, and is shown without one.
  if (arguments.model_file.empty()) {
    absl::StatusOr<v1::GetModelHistoryResponse> found = client.GetModelHistory(ref);
    if (!found.ok())
      Warn(std::array{absl::StrCat("the history cannot be shown: ", found.status().message())});
    history = std::move(found).value_or(history);
  }
  if (!arguments.json) {
    const v1::ModelVersion& version = model.version();
    PrintDocument(DescribeModel(model, Lettering::kLowerCase), arguments.details,
                  {{"model", absl::StrCat(ModelText(version.id()), ", ", StatusText(version))}});
    PrintHistory(history);
    return absl::OkStatus();
  }
  PrintJson([&](JsonWriter& json) {
    WriteVersion(model.version(), json);
    WriteCard(model, json);
    WriteHistory(history, json);
  });
  return absl::OkStatus();
}

absl::Status ExportModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef ref, ParseModelRef(arguments.name));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ExportModelResponse file, client.ExportModel(ref));
  MILSERVE_RETURN_IF_ERROR(
      WriteFile(arguments.output, [&](std::ostream& out) { out << file.chunk(); }));
  PrintResult(arguments.json,
              absl::StrCat("wrote ", ModelText(file.model()), " to ", arguments.output),
              [&](JsonWriter& json) {
                WriteModelId(file.model(), json);
                json.Field("file_bytes", file.chunk().size());
              });
  return absl::OkStatus();
}

absl::Status ImportModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(arguments.file, kMaxModelBytes));
  return PrintVersion(client.ImportModel(arguments.name, bytes, arguments.no_promote,
                                         arguments.replace, DescribeFiles({arguments.file})),
                      arguments.json);
}

absl::Status PromoteModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef ref, ParseModelRef(arguments.name));
  return PrintVersion(client.PromoteModel(ref), arguments.json);
}

absl::Status RollbackModel(const Client& client, const Arguments& arguments) {
  return PrintVersion(client.RollbackModel(arguments.name), arguments.json);
}

absl::Status SetThreshold(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::TrainingSettings settings, ParseSettings(arguments.settings));
  v1::SetThresholdRequest request;
  if (settings.has_threshold()) request.set_threshold(settings.threshold());
  if (settings.has_target_sensitivity())
    request.set_target_sensitivity(settings.target_sensitivity());
  request.set_positive_class(settings.positive_class());
  request.set_no_promote(arguments.no_promote);
  MILSERVE_ASSIGN_OR_RETURN(v1::ModelRef ref, ParseModelRef(arguments.name));
  *request.mutable_model() = ref;
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelVersion version, client.SetThreshold(request));
  ref.set_version(version.id().version());
  MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse made, client.GetModel(ref));
  const v1::Threshold& threshold = made.signature().threshold();
  PrintResult(arguments.json,
              absl::StrCat(ModelText(version.id()), " has the threshold ",
                           Fixed(threshold.probability()), ", and is ", StatusText(version)),
              [&](JsonWriter& json) {
                WriteVersion(version, json);
                WriteMessage(threshold, json.Key("threshold"));
              });
  return absl::OkStatus();
}

absl::Status UnpinModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::UnpinModelResponse answer, client.UnpinModel(arguments.name));
  const uint64_t version = answer.serving_version();
  PrintResult(arguments.json,
              absl::StrCat(arguments.name, " follows new versions, and now serves ",
                           version > 0 ? absl::StrCat("version ", version) : "none"),
              [&](JsonWriter& json) { WriteFields(answer, json.Field("model", arguments.name)); });
  Warn(answer.warnings());
  return absl::OkStatus();
}

absl::Status DeleteModel(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef ref, ParseModelRef(arguments.name));
  MILSERVE_ASSIGN_OR_RETURN(const v1::DeleteModelResponse answer,
                            client.DeleteModel(ref, arguments.force));
  PrintResult(arguments.json,
              absl::StrCat("deleted ", Count(answer.deleted_versions_size(), "version"), " of ",
                           ref.name(), ": ", absl::StrJoin(answer.deleted_versions(), ", ")),
              [&](JsonWriter& json) { WriteFields(answer, json.Field("model", ref.name())); });
  Warn(answer.warnings());
  return absl::OkStatus();
}

}  // namespace milserve::client
