// train, evaluate and recalibrate: read, upload, make a job, wait.
#include <set>
#include <utility>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/inputs.h"
#include "client/cli/print/console.h"
#include "client/cli/print/job_output.h"
#include "client/readers/read_bags.h"
#include "client/readers/study/folds_file.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace milserve::client {
namespace {

absl::StatusOr<Upload> UploadWithBar(const Client& client, const BagCollection& data,
                                     const Arguments& arguments) {
  ProgressBar bar("Uploading");
  return client.UploadDataset(data, DescribeFiles(arguments.data), bar.AsProgress());
}

void NoteMarks(const std::vector<v1::BagMarks>& marks) {
  size_t yes = 0;
  size_t no = 0;
  std::set<std::string> bags;
  for (const v1::BagMarks& one : marks) {
    yes += one.yes_size();
    no += one.no_size();
    bags.insert(one.bag_id());
  }
  if (marks.empty()) return;
  Note(absl::StrCat(Count(yes + no, "mark"), " in ", Count(bags.size(), "bag"),
                    no > 0 ? absl::StrCat(", ", no, " of them negative") : ""));
}

// `model` is the intake of the one that the job tests or recalibrates.
absl::Status Submit(const Client& client, BagCollection& data, v1::CreateJobRequest request,
                    const Arguments& arguments, const v1::Intake& model = {}) {
  const v1::TrainingSettings& settings =
      request.has_train() ? request.train().settings() : request.cross_validate().settings();
  const bool positions = settings.neighbours() > 0 || model.neighbours() > 0;
  const bool types = settings.use_types() || !model.types().empty();
  MILSERVE_RETURN_IF_ERROR(
      Within(CheckHasDetails(data, positions, types), DescribePaths(arguments.data)));
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::BagMarks> marks, MarksFor(data, arguments));
  request.mutable_marks()->Assign(marks.begin(), marks.end());
  request.set_request_id(arguments.request_id);
  *request.mutable_origin() = OriginOf(data);
  if (const v1::StudyOptions study = StudyOptionsOf(data); study.ByteSizeLong() > 0)
    *request.mutable_study() = study;
  // A refusal should come before gigabytes are read.
  MILSERVE_RETURN_IF_ERROR(client.CheckJob(request, data));
  MILSERVE_RETURN_IF_ERROR(SurveyData(data, arguments).status());
  Warn(data.warnings);
  MILSERVE_ASSIGN_OR_RETURN(const Upload upload, UploadWithBar(client, data, arguments));
  Note(absl::StrCat(
      Count(data.bags.size(), "bag"), ", ", Count(data.instances(), "instance"), ", ",
      Count(data.features, "feature"),
      data.roles.group.empty() ? "" : ", grouped by " + data.roles.group, "; ",
      TaskOf(data.outcome).timed() ? EventsText(data.outcome, data.events()) + "; " : "",
      upload.sent_bags == 0 ? "the server has their features already"
                            : "uploaded " + BytesText(upload.sent_bytes)));
  NoteMarks(marks);

  request.set_dataset_id(upload.dataset.id());
  request.mutable_warnings()->Assign(data.warnings.begin(), data.warnings.end());
  if (!request.has_train() || positions || types) {
    MILSERVE_ASSIGN_OR_RETURN(
        const std::string details,
        client.UploadInstanceDetails(data, positions || arguments.evidence.keep_heat_maps()));
    if (!details.empty()) request.mutable_evidence()->set_instance_details_id(details);
  }
  MILSERVE_ASSIGN_OR_RETURN(const v1::Job job, client.CreateJob(std::move(request)));
  const Submission submission = {
      std::move(data.warnings), upload,
      data.feature_names.empty() ? data.feature_columns : std::vector<size_t>()};
  data = {};
  if (arguments.detach) return PresentJob(client, job, submission, arguments);
  Note(absl::StrCat("job ", job.id(), " should take ", EstimateText(job.estimated_seconds()),
                    arguments.local ? "" : "; it goes on if you stop this command"));
  return AwaitJob(client, job.id(), submission, arguments);
}

// The strata are those of --by and then of --folds-by, where they are given.
ReadOptions EvaluationOptions(const Arguments& arguments) {
  ReadOptions options = arguments.read;
  options.strata = {arguments.by, arguments.folds_by};
  std::erase(options.strata, "");
  return options;
}

v1::BagColumn StratumOf(const BagCollection& data, size_t stratum) {
  v1::BagColumn column;
  column.set_name(data.strata[stratum]);
  for (const Bag& bag : data.bags) column.add_values(bag.strata[stratum]);
  return column;
}

v1::EvidenceOptions EvidenceFor(const Arguments& arguments, const BagCollection& data) {
  v1::EvidenceOptions evidence = arguments.evidence;
  evidence.set_heat_map_target(arguments.target);
  if (!arguments.by.empty()) *evidence.mutable_by() = StratumOf(data, 0);
  std::set<std::string> names;
  for (const Bag& bag : data.bags) {
    for (const auto& [name, value] : bag.sites) names.insert(name);
  }
  for (const std::string& name : names) {
    v1::BagColumn& column = *evidence.add_sites();
    column.set_name(name);
    for (const Bag& bag : data.bags)
      column.add_values(bag.sites.contains(name) ? bag.sites.at(name) : "");
  }
  return evidence;
}

absl::Status PlanFolds(const Arguments& arguments, BagCollection& data, v1::FoldPlan& plan) {
  plan.set_folds(arguments.folds);
  plan.set_repeats(arguments.repeats);
  if (!arguments.folds_by.empty()) *plan.mutable_by() = StratumOf(data, data.strata.size() - 1);
  if (arguments.folds_file.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const FoldsFile file, ReadFolds(arguments.folds_file, data));
  data.warnings.insert(data.warnings.end(), file.warnings.begin(), file.warnings.end());
  for (const std::vector<std::string>& folds : file.repeats) {
    plan.add_assignments()->mutable_folds()->Assign(folds.begin(), folds.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Train(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data, ReadBags(arguments.data, arguments.read));
  v1::CreateJobRequest request;
  v1::TrainWork& work = *request.mutable_train();
  work.set_model_name(arguments.name);
  work.set_no_promote(arguments.no_promote);
  work.set_replace(arguments.replace);
  MILSERVE_ASSIGN_OR_RETURN(*work.mutable_settings(), SettingsFor(data, arguments));
  return Submit(client, data, std::move(request), arguments);
}

absl::Status Recalibrate(const Client& client, const Arguments& arguments) {
  MILSERVE_ASSIGN_OR_RETURN(ModelInput input,
                            ReadForModel(client, arguments.name, arguments.read, arguments));
  v1::CreateJobRequest request;
  v1::TrainWork& train = *request.mutable_train();
  train.set_model_name(input.model.name());
  train.set_no_promote(arguments.no_promote);
  v1::RecalibrateWork& work = *train.mutable_recalibrate();
  work.set_version(input.model.version());
  work.set_leave_out_seen(arguments.leave_out_seen);
  work.set_other_cohort(arguments.other_cohort);
  work.set_by_position(arguments.by_position);
  return Submit(client, input.data, std::move(request), arguments,
                input.found.signature().intake());
}

absl::Status Evaluate(const Client& client, const Arguments& arguments) {
  v1::CreateJobRequest request;
  if (!arguments.name.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(
        ModelInput input,
        ReadForModel(client, arguments.name, EvaluationOptions(arguments), arguments));
    *request.mutable_evidence() = EvidenceFor(arguments, input.data);
    v1::TestWork& test = *request.mutable_test();
    *test.mutable_model() = input.model;
    test.set_leave_out_seen(arguments.leave_out_seen);
    test.set_other_cohort(arguments.other_cohort);
    test.set_by_position(arguments.by_position);
    return Submit(client, input.data, std::move(request), arguments,
                  input.found.signature().intake());
  }
  MILSERVE_ASSIGN_OR_RETURN(BagCollection data,
                            ReadBags(arguments.data, EvaluationOptions(arguments)));
  *request.mutable_evidence() = EvidenceFor(arguments, data);
  v1::CrossValidateWork& work = *request.mutable_cross_validate();
  MILSERVE_ASSIGN_OR_RETURN(*work.mutable_settings(), SettingsFor(data, arguments));
  MILSERVE_RETURN_IF_ERROR(PlanFolds(arguments, data, *work.mutable_plan()));
  return Submit(client, data, std::move(request), arguments);
}

}  // namespace milserve::client
