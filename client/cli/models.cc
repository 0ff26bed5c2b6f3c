#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/job_output.h"
#include "client/cli/settings.h"
#include "client/cpp/files.h"
#include "client/cpp/text.h"
#include "client/report/message_json.h"
#include "client/report/output_file.h"
#include "core/base/status.h"
#include "google/protobuf/util/time_util.h"

namespace milserve::client {
namespace {

constexpr size_t kMaxModelBytes = size_t{1} << 30;

void WriteId(const v1::ModelId& id, JsonWriter& json) {
  json.Field("model", id.name()).Field("version", id.version()).Field("digest", id.digest());
}

void WriteVersion(const v1::ModelVersion& version, JsonWriter& json) {
  WriteId(version.id(), json);
  json.Field("serving", version.serving()).Field("pinned", version.pinned());
  json.Field("create_time", google::protobuf::util::TimeUtil::ToString(version.create_time()));
  json.Field("file_bytes", version.file_bytes());
  if (!version.job_id().empty()) json.Field("job_id", version.job_id());
  if (!version.error().empty()) json.Field("error", version.error());
}

std::string StatusText(const v1::ModelVersion& version) {
  return absl::StrCat(version.serving() ? "serving" : "not serving",
                      version.pinned() ? ", pinned" : "",
                      version.error().empty() ? "" : ", cannot be loaded: ", version.error());
}

absl::Status PrintVersion(const absl::StatusOr<v1::ModelVersion>& version, bool as_json) {
  MILSERVE_RETURN_IF_ERROR(version.status());
  PrintResult(as_json, absl::StrCat(ModelText(version->id()), " is ", StatusText(*version)),
              [&](JsonWriter& json) { WriteVersion(*version, json); });
  return absl::OkStatus();
}

void PrintCandidates(const v1::ModelCard& card) {
  std::vector<Row> rows = {{}, {"weight", "inner accuracy", "inner AUC", "candidate"}};
  for (const v1::Candidate& one : card.candidates()) {
    rows.push_back({Fixed(one.weight()),
                    one.has_inner_accuracy() ? Fixed(one.inner_accuracy()) : "-",
                    one.has_inner_auc() ? Fixed(one.inner_auc()) : "-", one.description()});
  }
  PrintTable(rows);
}

// Of a model of two classes.
const std::string& WitnessClass(const v1::ModelSignature& signature) {
  return signature.witness_class().empty() ? signature.classes(1) : signature.witness_class();
}

void PrintCard(const v1::GetModelResponse& model) {
  const v1::ModelSignature& signature = model.signature();
  const v1::ModelCard& card = model.card();
  const std::vector names(signature.feature_names().begin(), signature.feature_names().end());
  std::vector<Row> rows = {
      {"model", absl::StrCat(ModelText(model.version().id()), ", ", StatusText(model.version()))},
      {"digest", model.version().id().digest()},
      {"created", TimeText(model.version().create_time().seconds())},
      {"features", absl::StrCat(signature.features(), names.empty() ? "" : ": ", List(names, 5))}};
  if (!signature.encoder().empty()) rows.push_back({"encoder", signature.encoder()});
  if (!signature.bag_by().empty()) rows.push_back({"bags joined by", signature.bag_by()});
  for (int i = 0; i < signature.classes_size(); ++i) {
    rows.push_back({"class " + signature.classes(i),
                    absl::StrCat(i < card.class_bags_size() ? Count(card.class_bags(i), "bag") : "",
                                 signature.classes_size() == 2 && i == 1 ? " (positive)" : "")});
  }
  if (signature.classes_size() == 2) rows.push_back({"witness class", WitnessClass(signature)});
  if (signature.has_threshold()) {
    rows.push_back({"threshold", absl::StrCat(Fixed(signature.threshold().probability()), ": ",
                                              signature.threshold().method())});
  }
  rows.push_back({"trained on",
                  absl::StrCat(Count(card.bags(), "bag"), ", ", Count(card.instances(), "instance"),
                               card.groups() > 0 ? ", " + Count(card.groups(), "group") : "")});
  rows.push_back({"data set", card.dataset_id()});
  const std::vector<std::string> settings = DescribeSettings(card.settings());
  rows.push_back({"settings", settings.empty() ? "the defaults" : absl::StrJoin(settings, " ")});
  rows.push_back({"members", absl::StrJoin(card.members(), ", ")});
  rows.push_back({"prototypes", absl::StrJoin(card.points(), ", ")});
  if (card.has_inner_accuracy()) {
    rows.push_back({"inner accuracy",
                    Fixed(card.inner_accuracy()) + " (optimistic; evaluate gives the honest one)"});
  }
  if (card.has_inner_auc()) rows.push_back({"inner AUC", Fixed(card.inner_auc())});
  for (const std::string& note : card.notes()) rows.push_back({"note", note});
  PrintTable(rows);
  if (!card.candidates().empty()) PrintCandidates(card);
}

// Connects, and gives `use` the model that the command line names.
absl::Status WithModel(const Arguments& arguments,
                       absl::FunctionRef<absl::Status(const Client&, const v1::ModelRef&)> use) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(const v1::ModelRef model, ParseModelRef(arguments.name));
  return use(client, model);
}

}  // namespace

absl::Status ListModels(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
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

absl::Status ShowModel(const Arguments& arguments) {
  return WithModel(arguments, [&](const Client& client, const v1::ModelRef& ref) {
    MILSERVE_ASSIGN_OR_RETURN(const v1::GetModelResponse model, client.GetModel(ref));
    if (!arguments.json) {
      PrintCard(model);
      return absl::OkStatus();
    }
    PrintJson([&](JsonWriter& json) {
      v1::ModelSignature signature = model.signature();
      if (signature.classes_size() == 2)
        signature.set_witness_class(std::string(WitnessClass(signature)));
      WriteVersion(model.version(), json);
      WriteFields(signature, json);
      if (signature.classes_size() == 2) json.Field("positive_class", signature.classes(1));
      json.Key("card").Object([&] { WriteFields(model.card(), json); });
    });
    return absl::OkStatus();
  });
}

absl::Status ExportModel(const Arguments& arguments) {
  return WithModel(arguments, [&](const Client& client, const v1::ModelRef& ref) {
    MILSERVE_ASSIGN_OR_RETURN(const v1::ExportModelResponse file, client.ExportModel(ref));
    MILSERVE_RETURN_IF_ERROR(
        WriteFile(arguments.output, [&](std::ostream& out) { out << file.chunk(); }));
    PrintResult(arguments.json,
                absl::StrCat("wrote ", ModelText(file.model()), " to ", arguments.output),
                [&](JsonWriter& json) {
                  WriteId(file.model(), json);
                  json.Field("file_bytes", file.chunk().size());
                });
    return absl::OkStatus();
  });
}

absl::Status ImportModel(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(arguments.file, kMaxModelBytes));
  return PrintVersion(
      client.ImportModel(arguments.name, bytes, arguments.no_promote, arguments.replace),
      arguments.json);
}

absl::Status PromoteModel(const Arguments& arguments) {
  return WithModel(arguments, [&](const Client& client, const v1::ModelRef& ref) {
    return PrintVersion(client.PromoteModel(ref), arguments.json);
  });
}

absl::Status UnpinModel(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(const v1::UnpinModelResponse answer, client.UnpinModel(arguments.name));
  const uint64_t version = answer.serving_version();
  PrintResult(arguments.json,
              absl::StrCat(arguments.name, " follows new versions, and now serves ",
                           version > 0 ? absl::StrCat("version ", version) : "none"),
              [&](JsonWriter& json) { WriteFields(answer, json.Field("model", arguments.name)); });
  return absl::OkStatus();
}

absl::Status DeleteModel(const Arguments& arguments) {
  return WithModel(arguments, [&](const Client& client, const v1::ModelRef& ref) {
    MILSERVE_ASSIGN_OR_RETURN(const v1::DeleteModelResponse answer,
                              client.DeleteModel(ref, arguments.force));
    PrintResult(arguments.json,
                absl::StrCat("deleted ", Count(answer.deleted_versions_size(), "version"), " of ",
                             ref.name(), ": ", absl::StrJoin(answer.deleted_versions(), ", ")),
                [&](JsonWriter& json) { WriteFields(answer, json.Field("model", ref.name())); });
    return absl::OkStatus();
  });
}

}  // namespace milserve::client
