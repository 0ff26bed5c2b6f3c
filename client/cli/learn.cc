// train and evaluate: read, upload, make a job, wait.
#include <filesystem>
#include <utility>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/inputs.h"
#include "client/cli/job_output.h"
#include "client/cli/settings.h"
#include "client/cpp/text.h"
#include "client/readers/folds_file.h"
#include "client/readers/read_bags.h"
#include "core/base/status.h"

namespace milserve::client {
namespace {

// The last part of the path: the server has no need to know the user's folders.
std::string Description(const std::string& data) {
  const std::filesystem::path path(data);
  return Printable((path.has_filename() ? path : path.parent_path()).filename().string());
}

absl::StatusOr<Upload> UploadWithBar(const Client& client, const BagCollection& data,
                                     const Arguments& arguments) {
  ProgressBar bar("Uploading");
  return client.UploadDataset(data, Description(arguments.data), bar.AsProgress());
}

absl::Status Submit(const Client& client, BagCollection& data, v1::CreateJobRequest request,
                    const Arguments& arguments) {
  request.set_request_id(arguments.request_id);
  // A refusal should come before gigabytes are read.
  MILSERVE_RETURN_IF_ERROR(client.CheckJob(request, data));
  MILSERVE_RETURN_IF_ERROR(SurveyData(data, arguments).status());
  Warn(data.warnings);
  MILSERVE_ASSIGN_OR_RETURN(const Upload upload, UploadWithBar(client, data, arguments));
  Note(absl::StrCat(Count(data.bags.size(), "bag"), ", ", Count(data.instances(), "instance"), ", ",
                    Count(data.features, "feature"),
                    data.roles.group.empty() ? "" : ", grouped by " + data.roles.group, "; ",
                    data.outcome.task() == v1::TASK_SURVIVAL
                        ? EventsText(data.outcome, data.events()) + "; "
                        : "",
                    upload.sent_bags == 0 ? "the server has their features already"
                                          : "uploaded " + BytesText(upload.sent_bytes)));

  request.set_dataset_id(upload.dataset.id());
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job job, client.CreateJob(std::move(request)));
  const Submission submission = {
      data.roles.group, std::move(data.warnings), upload,
      data.feature_names.empty() ? data.feature_columns : std::vector<size_t>()};
  data = {};
  if (arguments.detach) return PresentJob(client, job, submission, arguments);
  Note(absl::StrCat("job ", job.id(), " should take ", EstimateText(job.estimated_seconds()),
                    arguments.local ? "" : "; it goes on if you stop this command"));
  return AwaitJob(client, job.id(), submission, arguments);
}

// The user counts the columns of the file, and the server only the features that it is sent.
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

absl::Status PlanFolds(const Arguments& arguments, BagCollection& data, v1::FoldPlan& plan) {
  plan.set_folds(arguments.folds);
  plan.set_repeats(arguments.repeats);
  if (arguments.folds_file.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const FoldsFile file, ReadFolds(arguments.folds_file, data));
  data.warnings.insert(data.warnings.end(), file.warnings.begin(), file.warnings.end());
  for (const std::vector<std::string>& folds : file.repeats) {
    plan.add_assignments()->mutable_folds()->Assign(folds.begin(), folds.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Train(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data, ReadBags(arguments.data, arguments.read));
  v1::CreateJobRequest request;
  v1::TrainWork& work = *request.mutable_train();
  work.set_model_name(arguments.name);
  work.set_no_promote(arguments.no_promote);
  work.set_replace(arguments.replace);
  MILSERVE_ASSIGN_OR_RETURN(*work.mutable_settings(), SettingsFor(data, arguments));
  return Submit(client, data, std::move(request), arguments);
}

absl::Status Evaluate(const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(const Client client, Client::Connect(arguments.connect));
  v1::CreateJobRequest request;
  if (!arguments.name.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(ModelInput input, ReadForModel(client, arguments, Purpose::kLearn));
    v1::TestWork& test = *request.mutable_test();
    *test.mutable_model() = input.model;
    test.set_leave_out_seen(arguments.leave_out_seen);
    test.set_other_cohort(arguments.other_cohort);
    test.set_by_position(arguments.by_position);
    return Submit(client, input.data, std::move(request), arguments);
  }
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data, ReadBags(arguments.data, arguments.read));
  v1::CrossValidateWork& work = *request.mutable_cross_validate();
  MILSERVE_ASSIGN_OR_RETURN(*work.mutable_settings(), SettingsFor(data, arguments));
  MILSERVE_RETURN_IF_ERROR(PlanFolds(arguments, data, *work.mutable_plan()));
  return Submit(client, data, std::move(request), arguments);
}

}  // namespace milserve::client
