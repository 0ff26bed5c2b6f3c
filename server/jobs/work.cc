#include "server/jobs/work.h"

#include <chrono>

#include "core/base/status.h"
#include "core/evaluation/overlap.h"
#include "core/evaluation/report.h"
#include "core/evaluation/testing.h"
#include "core/model/model_file.h"
#include "core/screening/screen.h"
#include "core/selection/trainer.h"
#include "server/jobs/plan.h"

namespace milserve::server {
namespace {

absl::StatusOr<ModelPtr> LoadTestedModel(const Store& store, const v1::Job& job) {
  v1::ModelRef ref;
  ref.set_name(job.model().name());
  ref.set_version(job.model().version());
  MILSERVE_ASSIGN_OR_RETURN(const StoredVersion stored, store.models().Find(ref));
  return store.models().Load(stored);
}

absl::StatusOr<DataSet> ScreenFor(const Store& store, const TaskInput& input, const DataSet& data,
                                  Progress progress) {
  if (input.request.has_test()) {
    MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
    return Screen(data, model->signature().imputes() ? Gaps::kAllowed : Gaps::kRefused, progress);
  }
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer,
                            Trainer::Create(data, SettingsOf(input.request, input.job)));
  return trainer.Screen(progress);
}

struct Fitted {
  v1::ModelData model;
  double seconds;
};

absl::StatusOr<Fitted> Fit(const Trainer& trainer, const BagIndexes& bags, Progress progress) {
  const auto began = std::chrono::steady_clock::now();
  MILSERVE_ASSIGN_OR_RETURN(v1::ModelData model, trainer.Train(bags, progress));
  return Fitted{std::move(model),
                std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()};
}

absl::StatusOr<TaskOutcome> Learn(const Store& store, const TaskInput& input, int64_t part,
                                  const DataSet& data, const StoredDataset& stored,
                                  Progress progress) {
  const v1::CreateJobRequest& request = input.request;
  const v1::TrainingSettings settings = SettingsOf(request, input.job);
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer, Trainer::Create(data, settings));
  if (request.has_train()) {
    MILSERVE_ASSIGN_OR_RETURN(const Fitted fitted, Fit(trainer, data.All(), progress));
    MILSERVE_ASSIGN_OR_RETURN(
        StagedModel staged,
        store.models().Stage(request.train().model_name(), PromotionOf(request.train()),
                             WriteModelFile(fitted.model)));
    return TrainedModel{std::move(staged), fitted.seconds, DescribeJoins(data)};
  }
  MILSERVE_ASSIGN_OR_RETURN(
      const SplitPlan splits,
      SplitPlan::Create(data, trainer.targets(), request.cross_validate().plan(), settings.seed()));
  const Split split = splits.Get(part);
  MILSERVE_ASSIGN_OR_RETURN(const Fitted fitted, Fit(trainer, split.train, progress.Part(0.95)));
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Model::Create(fitted.model));
  MILSERVE_ASSIGN_OR_RETURN(v1::SplitResult result,
                            TestModel(*model, data, trainer.targets(), split,
                                      stored.instance_labels, progress.Part(0.05)));
  result.set_fit_seconds(fitted.seconds);
  return TestedSplit{std::move(result)};
}

absl::StatusOr<TaskOutcome> Test(const Store& store, const TaskInput& input, const DataSet& data,
                                 const StoredDataset& stored, Progress progress) {
  const v1::TestWork& work = input.request.test();
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, Targets::OfModel(data, model->signature()));
  const auto training = store.datasets().Open(model->card().dataset_id());
  if (!training.ok() && !absl::IsNotFound(training.status())) return training.status();
  MILSERVE_ASSIGN_OR_RETURN(const BagIndexes fresh,
                            FindNewBags(*model, data, training.ok() ? &*(*training)->data : nullptr,
                                        {work.leave_out_seen(), work.other_cohort()}));
  MILSERVE_ASSIGN_OR_RETURN(v1::SplitResult result,
                            TestModel(*model, data, targets, {.fold = "1", .test = fresh},
                                      stored.instance_labels, progress));
  if (!training.ok() && !work.other_cohort() && !model->records().training_groups().empty() &&
      data.grouped()) {
    result.add_warnings(
        "this server lacks the model's training data, and the model names no ids, so an overlap of "
        "only a few groups cannot be seen");
  }
  if (fresh.size() < data.size()) {
    result.add_warnings(absl::StrCat(data.size() - fresh.size(), " of the ", data.size(),
                                     " bags were left out, as they are not new to the model"));
  }
  return TestedSplit{std::move(result)};
}

absl::StatusOr<Targets> TargetsOf(const Store& store, const TaskInput& input, const DataSet& data) {
  if (!input.request.has_test()) {
    return Targets::Find(data, SettingsOf(input.request, input.job).positive_class());
  }
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
  return Targets::OfModel(data, model->signature());
}

absl::StatusOr<TaskOutcome> Report(const Store& store, const TaskInput& input, const DataSet& data,
                                   Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, TargetsOf(store, input, data));
  std::vector<v1::SplitResult> results;
  for (int64_t part = 0; part < input.parts; ++part) {
    MILSERVE_ASSIGN_OR_RETURN(std::optional<v1::SplitResult> result,
                              store.jobs().ReadResult(input.job.id(), part));
    if (!result) return absl::DataLossError("the result of a fold is missing");
    results.push_back(*std::move(result));
  }
  MILSERVE_ASSIGN_OR_RETURN(v1::EvaluationReport report,
                            MakeReport(data, targets, results, nullptr, progress));
  for (const std::string& sentence : DescribeJoins(data)) report.add_warnings(sentence);
  return report;
}

}  // namespace

absl::StatusOr<DataSet> TaskRunner::ScreenOncePerJob(const TaskInput& input,
                                                     const StoredDataset& stored,
                                                     Progress progress) {
  std::unique_lock lock(mutex_);
  if (screened_job_ == input.job.id()) return stored.data->WithContents(contents_);
  lock.unlock();
  MILSERVE_RETURN_IF_ERROR(stored.Verify(progress));
  MILSERVE_ASSIGN_OR_RETURN(DataSet data, ScreenFor(store_, input, *stored.data, progress));
  lock.lock();
  contents_.resize(data.size());
  for (size_t i = 0; i < data.size(); ++i) contents_[i] = data.content(i);
  screened_job_ = input.job.id();
  return data;
}

absl::StatusOr<TaskOutcome> TaskRunner::Run(const TaskInput& input, int64_t part,
                                            Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const auto stored, store_.datasets().Open(input.request.dataset_id()));
  MILSERVE_ASSIGN_OR_RETURN(const DataSet data, ScreenOncePerJob(input, *stored, progress));
  if (part == input.parts) return Report(store_, input, data, progress);
  return input.request.has_test() ? Test(store_, input, data, *stored, progress)
                                  : Learn(store_, input, part, data, *stored, progress);
}

}  // namespace milserve::server
