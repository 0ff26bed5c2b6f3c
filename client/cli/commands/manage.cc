// jobs, datasets and health.
#include "absl/strings/str_format.h"
#include "client/cli/commands/commands.h"
#include "client/cli/print/console.h"
#include "client/cli/print/job_output.h"
#include "client/report/answers.h"
#include "client/report/message_json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {

absl::Status CheckHealth(const Client& client, const Arguments& arguments) {
  MILSERVE_RETURN_IF_ERROR(client.CheckHealth());
  PrintResult(arguments.json, "SERVING", [](JsonWriter& json) { json.Field("status", "SERVING"); });
  return absl::OkStatus();
}

absl::Status ListJobs(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, client.ListJobs());
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) {
      json.Key("jobs").Objects(jobs, [&](const v1::Job& job) { WriteJob(job, {}, json); });
    });
    return absl::OkStatus();
  }
  std::vector<Row> rows = {
      {"id", "kind", "state", "progress", "created", "model", "outcome", "data"}};
  for (const v1::Job& job : jobs) {
    rows.push_back({job.id(), EnumText(*v1::JobKind_descriptor(), job.kind()), StateText(job),
                    absl::StrFormat("%.0f%%", 100 * job.progress()),
                    TimeText(job.create_time().seconds()), ModelText(job.model()),
                    FirstFew(ProvenanceOfJob(job).origin().outcome_columns(), 3),
                    job.dataset_description()});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

absl::Status ShowJob(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job job, client.GetJob(arguments.name));
  Arguments in_full = arguments;
  in_full.details = true;
  return PresentJob(client, job, {}, in_full);
}

absl::Status WatchJob(const Client& client, const Arguments& arguments) {
  return AwaitJob(client, arguments.name, {}, arguments);
}

absl::Status CancelJob(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job job, client.CancelJob(arguments.name));
  return PresentJob(client, job, {}, arguments);
}

absl::Status DeleteJob(const Client& client, const Arguments& arguments) {
  MILSERVE_RETURN_IF_ERROR(client.DeleteJob(arguments.name));
  PrintResult(arguments.json, "deleted " + arguments.name,
              [&](JsonWriter& json) { json.Field("deleted", arguments.name); });
  return absl::OkStatus();
}

absl::Status ListDatasets(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::Dataset> datasets, client.ListDatasets());
  if (arguments.json) {
    PrintJson([&](JsonWriter& json) { WriteMessages(datasets, json.Key("datasets")); });
    return absl::OkStatus();
  }
  std::vector<Row> rows = {
      {"id", "bags", "instances", "features", "task", "classes", "size", "created", "description"}};
  for (const v1::Dataset& one : datasets) {
    rows.push_back({one.id(), absl::StrCat(one.bags()), absl::StrCat(one.instances()),
                    absl::StrCat(one.features()), TaskName(one.task()),
                    one.classes().empty() ? "-" : absl::StrCat(one.classes_size()),
                    BytesText(one.feature_bytes()), TimeText(one.create_time().seconds()),
                    one.description()});
  }
  PrintTable(rows);
  return absl::OkStatus();
}

absl::Status DeleteDataset(const Client& client, const Arguments& arguments) {
  v1::DeleteDatasetRequest request;
  request.set_id(arguments.name);
  request.set_erase(arguments.erase);
  MILSERVE_ASSIGN_OR_RETURN(const v1::DeleteDatasetResponse answer, client.DeleteDataset(request));
  PrintResult(
      arguments.json,
      arguments.erase ? absl::StrCat("erased ", arguments.name, " and ",
                                     Count(answer.deleted_jobs_size(), "job"))
                      : "deleted " + arguments.name,
      [&](JsonWriter& json) { WriteFields(answer, json.Field("deleted", arguments.name)); });
  Warn(answer.warnings());
  return absl::OkStatus();
}

}  // namespace milserve::client
