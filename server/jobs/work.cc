#include "server/jobs/work.h"

#include <algorithm>
#include <chrono>

#include "core/base/status.h"
#include "core/model/model_file.h"
#include "core/selection/report.h"
#include "core/selection/testing.h"
#include "core/selection/trainer.h"
#include "server/jobs/input_checks.h"

namespace milserve::server {
namespace {

const v1::TrainingSettings& SettingsOf(const v1::CreateJobRequest& request) {
  return request.has_train() ? request.train().settings() : request.cross_validate().settings();
}

absl::StatusOr<SplitPlan> SplitsOf(const v1::CreateJobRequest& request, const DataSet& data,
                                   const Classes& classes) {
  return SplitPlan::Create(data, classes, request.cross_validate().plan(),
                           SettingsOf(request).seed());
}

absl::StatusOr<ModelPtr> LoadModel(const Store& store, const v1::ModelRef& ref,
                                   v1::ModelId* id = nullptr) {
  MILSERVE_ASSIGN_OR_RETURN(const StoredVersion stored, store.models().Find(ref));
  if (id != nullptr) *id = stored.version.id();
  return store.models().Load(stored);
}

// The signature of a model of these bags, as far as it is known before training.
v1::ModelSignature ExpectedSignature(const v1::DatasetManifest& manifest, const Classes& classes) {
  v1::ModelSignature signature;
  signature.set_features(manifest.features());
  *signature.mutable_feature_names() = manifest.feature_names();
  signature.mutable_classes()->Add(classes.names.begin(), classes.names.end());
  signature.set_encoder(manifest.encoder());
  signature.set_bag_by(manifest.bag_by());
  return signature;
}

// Everything but the memory that the labels themselves take.
absl::StatusOr<Classes> PlanTest(const Store& store, const v1::TestWork& work,
                                 const v1::DatasetManifest& manifest, const DataSet& data,
                                 JobPlan& plan) {
  plan.job.set_kind(v1::JOB_KIND_TEST);
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model,
                            LoadModel(store, work.model(), plan.job.mutable_model()));
  MILSERVE_RETURN_IF_ERROR(
      Within(CheckTestInput(manifest, *model, work.by_position()), "the data set"));
  plan.job.set_estimated_seconds(3e-11 * data.CountInstances(data.All()) * model->work_per_row());
  plan.memory = static_cast<int64_t>(4 * sizeof(float) * model->work_per_row());
  return Classes::OfModel(data, *model);
}

absl::StatusOr<Classes> PlanLearning(const v1::CreateJobRequest& request, const DataSet& data,
                                     size_t threads, JobPlan& plan) {
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer, Trainer::Create(data, SettingsOf(request)));
  const auto add = [&](const BagIndexes& bags) {
    MILSERVE_ASSIGN_OR_RETURN(const Cost cost, trainer.Estimate(bags, threads));
    plan.job.set_estimated_seconds(plan.job.estimated_seconds() + cost.seconds);
    plan.memory = std::max<int64_t>(plan.memory, cost.bytes);
    return absl::OkStatus();
  };
  if (request.has_train()) {
    plan.job.set_kind(v1::JOB_KIND_TRAIN);
    plan.job.mutable_model()->set_name(request.train().model_name());
    MILSERVE_RETURN_IF_ERROR(CheckModelName(request.train().model_name()));
    MILSERVE_RETURN_IF_ERROR(add(data.All()));
    return trainer.classes();
  }
  plan.job.set_kind(v1::JOB_KIND_CROSS_VALIDATE);
  MILSERVE_ASSIGN_OR_RETURN(const SplitPlan splits, SplitsOf(request, data, trainer.classes()));
  plan.parts = static_cast<int64_t>(splits.size());
  for (size_t i = 0; i < splits.size(); ++i) {
    const Split split = splits.Get(i);
    MILSERVE_RETURN_IF_ERROR(
        Within(add(split.train), "training for repeat ", split.repeat, ", fold ", split.fold));
  }
  return trainer.classes();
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

absl::StatusOr<TaskOutcome> Learn(const Store& store, const v1::CreateJobRequest& request,
                                  int64_t part, const StoredDataset& stored, Progress progress) {
  const DataSet& data = *stored.data;
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer, Trainer::Create(data, SettingsOf(request)));
  if (request.has_train()) {
    MILSERVE_ASSIGN_OR_RETURN(Fitted fitted, Fit(trainer, data.All(), progress));
    fitted.model.mutable_signature()->set_encoder(stored.record.manifest().encoder());
    fitted.model.mutable_signature()->set_bag_by(stored.record.manifest().bag_by());
    MILSERVE_ASSIGN_OR_RETURN(
        StagedModel staged,
        store.models().Stage(request.train().model_name(), PromotionOf(request.train()),
                             WriteModelFile(fitted.model)));
    return TrainedModel{std::move(staged), fitted.seconds};
  }
  MILSERVE_ASSIGN_OR_RETURN(const SplitPlan splits, SplitsOf(request, data, trainer.classes()));
  const Split split = splits.Get(part);
  MILSERVE_ASSIGN_OR_RETURN(const Fitted fitted, Fit(trainer, split.train, progress.Part(0.98)));
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Model::Create(fitted.model));
  MILSERVE_ASSIGN_OR_RETURN(v1::SplitResult result,
                            TestModel(*model, data, trainer.classes(), split,
                                      stored.instance_labels, progress.Part(0.02)));
  result.set_fit_seconds(fitted.seconds);
  return result;
}

absl::StatusOr<TaskOutcome> Test(const Store& store, const v1::ModelId& id,
                                 const StoredDataset& stored, Progress progress) {
  v1::ModelRef ref;
  ref.set_name(id.name());
  ref.set_version(id.version());
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadModel(store, ref));
  MILSERVE_ASSIGN_OR_RETURN(const Classes classes, Classes::OfModel(*stored.data, *model));
  return TestModel(*model, *stored.data, classes, {.fold = "1", .test = stored.data->All()},
                   stored.instance_labels, progress);
}

absl::StatusOr<TaskOutcome> Report(const Store& store, const TaskInput& input, const DataSet& data,
                                   Progress progress) {
  Classes classes{.names = {input.job.classes().begin(), input.job.classes().end()}};
  for (size_t i = 0; i < data.size(); ++i) {
    classes.of_bag.push_back(std::ranges::find(classes.names, data.bag(i).label) -
                             classes.names.begin());
  }
  std::vector<v1::SplitResult> results;
  for (int64_t part = 0; part < input.parts; ++part) {
    MILSERVE_ASSIGN_OR_RETURN(std::optional<v1::SplitResult> result,
                              store.jobs().ReadResult(input.job.id(), part));
    if (!result) return absl::DataLossError("the result of a fold is missing");
    results.push_back(*std::move(result));
  }
  return MakeReport(data, classes, results, progress);
}

}  // namespace

absl::Status TrainingCapacity::CheckFits(int64_t bytes) const {
  if (bytes <= memory) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the job needs about ", (bytes >> 20) + 1, " MiB of memory, but --training-memory is ",
      memory >> 20, " MiB; raise it, or use fewer threads, features or concepts"));
}

absl::StatusOr<JobPlan> PlanJob(const Store& store, const v1::CreateJobRequest& request,
                                const v1::DatasetManifest& manifest,
                                const TrainingCapacity& capacity) {
  MILSERVE_ASSIGN_OR_RETURN(const DataSet data, ViewManifest(manifest, {}, ""));
  JobPlan plan;
  MILSERVE_ASSIGN_OR_RETURN(const Classes classes,
                            request.has_test()
                                ? PlanTest(store, request.test(), manifest, data, plan)
                                : PlanLearning(request, data, capacity.threads, plan));
  if (request.has_train()) {
    MILSERVE_RETURN_IF_ERROR(store.models().CheckPromotion(request.train().model_name(),
                                                           PromotionOf(request.train()),
                                                           ExpectedSignature(manifest, classes)));
  }
  for (const std::string& name : classes.names) plan.job.add_classes(name);
  plan.job.set_estimated_seconds(plan.job.estimated_seconds() / capacity.threads);
  // The manifest, and the instance scores that are measured against its labels.
  plan.memory += static_cast<int64_t>(16 * manifest.ByteSizeLong());
  for (const v1::BagManifest& bag : manifest.bags())
    plan.memory += static_cast<int64_t>(16 * bag.instance_labels().size());
  MILSERVE_RETURN_IF_ERROR(capacity.CheckFits(plan.memory));
  return plan;
}

absl::Status TaskRunner::VerifyOncePerJob(const std::string& job_id, const StoredDataset& stored,
                                          Progress progress) {
  std::unique_lock lock(mutex_);
  if (verified_job_ == job_id) return absl::OkStatus();
  lock.unlock();
  MILSERVE_RETURN_IF_ERROR(stored.Verify(progress));
  lock.lock();
  verified_job_ = job_id;
  return absl::OkStatus();
}

absl::StatusOr<TaskOutcome> TaskRunner::Run(const TaskInput& input, int64_t part,
                                            Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const auto stored, store_.datasets().Open(input.request.dataset_id()));
  if (part == input.parts) return Report(store_, input, *stored->data, progress);
  MILSERVE_RETURN_IF_ERROR(VerifyOncePerJob(input.job.id(), *stored, progress));
  return input.request.has_test() ? Test(store_, input.job.model(), *stored, progress)
                                  : Learn(store_, input.request, part, *stored, progress);
}

}  // namespace milserve::server
