#include "server/jobs/work.h"

#include <chrono>
#include <semaphore>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/base/version.h"
#include "core/evaluation/feature_findings.h"
#include "core/evaluation/methods.h"
#include "core/evaluation/overlap.h"
#include "core/evaluation/report.h"
#include "core/evaluation/testing.h"
#include "core/model/model_file.h"
#include "core/outcome/covariates.h"
#include "core/screening/screen.h"
#include "core/selection/trainer.h"
#include "server/jobs/kept_evidence.h"
#include "server/jobs/kept_populations.h"
#include "server/jobs/plan.h"
#include "server/jobs/provenance.h"
#include "server/jobs/recalibration.h"

namespace milserve::server {
namespace {

// Of instances that have passed its intake.
absl::StatusOr<ModelPtr> LoadTestedModel(const Store& store, const v1::Job& job) {
  v1::ModelRef ref;
  ref.set_name(job.model().name());
  ref.set_version(job.model().version());
  MILSERVE_ASSIGN_OR_RETURN(const StoredVersion stored, store.models().Find(ref));
  MILSERVE_ASSIGN_OR_RETURN(const std::string file, store.blobs().Get(stored.blob));
  MILSERVE_ASSIGN_OR_RETURN(v1::ModelData data, ReadModelData(file));
  DetachIntake(*data.mutable_signature());
  return Model::Create(data);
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

v1::Provenance ProvenanceHere(const v1::Job& job, const v1::CreateJobRequest& request,
                              const DataSet& data) {
  // An earlier release planned the job without one.
  v1::Provenance provenance = job.has_provenance() ? job.provenance() : ProvenanceOf(request, data);
  if (!request.has_test()) *provenance.mutable_settings() = SettingsOf(request, job);
  provenance.set_release(Version());
  return provenance;
}

// Tests the model on one split, with all the evidence that the request and the data allow.
absl::StatusOr<TestedSplit> TestSplit(const Store& store, const TaskInput& input,
                                      const Model& model, const DataSet& data,
                                      const PreparedBags& prepared, const Targets& targets,
                                      const Split& split, bool auxiliary, Progress progress) {
  TestedSplit tested;
  v1::SplitResult& result = tested.result;
  MILSERVE_ASSIGN_OR_RETURN(
      result, TestModel(model, data, targets, split, prepared.instance_labels, progress));
  result.set_release(Version());
  result.set_auxiliary(auxiliary);
  if (auxiliary || split.repeat > 1) return tested;
  if (HasNamedFeatures(data)) {
    const double share = 1.0 * split.test.size() / std::max(split.cohort.size(), split.test.size());
    MILSERVE_ASSIGN_OR_RETURN(*result.mutable_feature_findings(),
                              FindImportantFeatures(model, data, split.test, share, progress));
  }
  MILSERVE_RETURN_IF_ERROR(KeepEvidence(store.blobs(), input.request.evidence(), model, data,
                                        targets, result, progress));
  if (!result.evidence_blob().empty()) tested.blobs.push_back(result.evidence_blob());
  return tested;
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
                                  const DataSet& data, const PreparedBags& prepared,
                                  Progress progress) {
  const v1::CreateJobRequest& request = input.request;
  const v1::TrainingSettings settings = SettingsOf(request, input.job);
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer,
                            Trainer::Create(data, settings, request.marks()));
  if (request.has_train()) {
    MILSERVE_ASSIGN_OR_RETURN(Fitted fitted, Fit(trainer, data.All(), progress));
    v1::ModelCard& card = *fitted.model.mutable_card();
    *card.mutable_provenance() = ProvenanceHere(input.job, request, data);
    if (HasNamedFeatures(data) && LearnedFromInstances(card)) {
      MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Model::Create(fitted.model));
      MILSERVE_ASSIGN_OR_RETURN(*card.mutable_feature_findings(),
                                FindImportantFeatures(*model, data, data.All(), 1, progress));
    }
    AttachIntake(prepared.intake, *fitted.model.mutable_signature());
    MILSERVE_ASSIGN_OR_RETURN(
        StagedModel staged,
        store.models().Stage(request.train().model_name(), PromotionOf(request.train()),
                             WriteModelFile(fitted.model)));
    return TrainedModel{std::move(staged), fitted.seconds, DescribeJoins(data)};
  }
  MILSERVE_ASSIGN_OR_RETURN(const EvaluationPlan plan,
                            PlanEvaluation(request, data, trainer.targets()));
  const bool auxiliary = std::cmp_greater_equal(part, plan.main_size());
  const Split split = std::cmp_less(part, plan.size()) ? plan.Get(part) : Split();
  if (auxiliary && (split.train.empty() || !trainer.Estimate(split.train, 1).ok())) {
    // The report says what is lacking for it.
    TestedSplit untrainable;
    untrainable.result.set_release(Version());
    untrainable.result.set_auxiliary(true);
    return untrainable;
  }
  MILSERVE_ASSIGN_OR_RETURN(const Fitted fitted, Fit(trainer, split.train, progress.Part(0.95)));
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, Model::Create(fitted.model));
  MILSERVE_ASSIGN_OR_RETURN(
      TestedSplit tested, TestSplit(store, input, *model, data, prepared, trainer.targets(), split,
                                    auxiliary, progress.Part(0.05)));
  tested.result.set_fit_seconds(fitted.seconds);
  return tested;
}

absl::StatusOr<TaskOutcome> Test(const Store& store, const TaskInput& input, const DataSet& data,
                                 const PreparedBags& prepared, Progress progress) {
  const v1::TestWork& work = input.request.test();
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, Targets::OfModel(data, model->signature()));
  const auto training = store.datasets().Open(model->card().dataset_id());
  if (!training.ok() && !absl::IsNotFound(training.status())) return training.status();
  MILSERVE_ASSIGN_OR_RETURN(const BagIndexes fresh,
                            FindNewBags(*model, data, training.ok() ? &*(*training)->data : nullptr,
                                        {work.leave_out_seen(), work.other_cohort()}));
  MILSERVE_ASSIGN_OR_RETURN(TestedSplit tested,
                            TestSplit(store, input, *model, data, prepared, targets,
                                      {.fold = "1", .test = fresh}, /*auxiliary=*/false, progress));
  v1::SplitResult& result = tested.result;
  const bool may_overlap = !work.other_cohort() && !model->records().training_groups().empty();
  if (may_overlap && !data.grouped()) {
    result.add_warnings(
        "the model's training bags had groups and these have none, so nothing shows whether they "
        "are of other patients; if they are not, the figures are too good. Give their groups, or "
        "--other-cohort (other_cohort)");
  } else if (may_overlap && !training.ok()) {
    result.add_warnings(
        "this server lacks the model's training data, and the model names no ids, so an overlap of "
        "only a few groups cannot be seen");
  }
  if (fresh.size() < data.size()) {
    result.add_warnings(absl::StrCat(data.size() - fresh.size(), " of the ", data.size(),
                                     " bags were left out, as they are not new to the model"));
  }
  return tested;
}

absl::StatusOr<Targets> TargetsOf(const Store& store, const TaskInput& input, const DataSet& data) {
  if (!input.request.has_test()) {
    return Targets::Find(data, SettingsOf(input.request, input.job).positive_class());
  }
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
  return Targets::OfModel(data, model->signature());
}

absl::StatusOr<std::vector<v1::Covariate>> CovariatesFor(const Store& store, const TaskInput& input,
                                                         const DataSet& data) {
  if (!input.request.has_test()) return FitCovariates(data, data.All());
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr model, LoadTestedModel(store, input.job));
  return std::vector(model->signature().covariates().begin(),
                     model->signature().covariates().end());
}

absl::StatusOr<TaskOutcome> Report(const Store& store, const TaskInput& input, const DataSet& data,
                                   Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, TargetsOf(store, input, data));
  std::vector<v1::SplitResult> results;
  for (int64_t part = 0; part < input.parts; ++part) {
    MILSERVE_ASSIGN_OR_RETURN(std::optional<v1::SplitResult> result,
                              store.jobs().ReadResult(input.job.id(), part));
    if (!result) return absl::DataLossError("the result of a fold is missing");
    // Defaults may have changed, and no result mixes those of two releases.
    if (result->release() != Version()) return StartAgain();
    results.push_back(*std::move(result));
  }
  MILSERVE_ASSIGN_OR_RETURN(const EvaluationPlan plan,
                            PlanEvaluation(input.request, data, targets));
  MILSERVE_ASSIGN_OR_RETURN(const auto covariates, CovariatesFor(store, input, data));
  MILSERVE_ASSIGN_OR_RETURN(v1::EvaluationReport report,
                            MakeReport(data, targets, plan, results, covariates, progress));
  results.resize(plan.main_size());
  MILSERVE_RETURN_IF_ERROR(SumUpEvidence(store.blobs(), data, targets, results, report, progress));
  *report.mutable_provenance() = ProvenanceHere(input.job, input.request, data);
  if (input.request.evidence().populations()) {
    MILSERVE_ASSIGN_OR_RETURN(
        *report.mutable_population_search(),
        SearchPopulations(store.blobs(), input.request.evidence(), results,
                          {data, targets, covariates, report.provenance().settings().seed()},
                          progress));
  }
  report.set_methods(DescribeMethods(data, report, results, !input.request.has_test()));
  auto found = std::exchange(*report.mutable_warnings(), input.job.warnings());
  report.mutable_warnings()->MergeFrom(found);
  for (const std::string& sentence : DescribeJoins(data)) report.add_warnings(sentence);
  return report;
}

}  // namespace

struct TaskRunner::SharedBags {
  // Taken by the task that looks at the rest.
  std::binary_semaphore turn{1};
  // Held by the tasks that are running, so that the scratch file goes with the last.
  std::weak_ptr<const PreparedBags> prepared;
  std::shared_ptr<const BagTraits> traits;
};

std::shared_ptr<TaskRunner::SharedBags> TaskRunner::SharedBy(const std::string& job) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(jobs_, job, &decltype(jobs_)::value_type::first);
  if (known != jobs_.end()) return known->second;
  // A job without a task here has most likely ended, now that another begins.
  std::erase_if(jobs_, [&](const auto& one) { return one.second.use_count() == 1; });
  return jobs_.emplace_back(job, std::make_shared<SharedBags>()).second;
}

absl::StatusOr<std::shared_ptr<const PreparedBags>> TaskRunner::Prepare(const TaskInput& input,
                                                                        SharedBags& shared,
                                                                        Progress progress) const {
  while (!shared.turn.try_acquire_for(std::chrono::milliseconds(20)))
    MILSERVE_RETURN_IF_ERROR(progress.Check());
  const absl::Cleanup done = [&] { shared.turn.release(); };
  std::shared_ptr<const PreparedBags> prepared = shared.prepared.lock();
  if (prepared) return prepared;
  MILSERVE_ASSIGN_OR_RETURN(auto stored, store_.datasets().Open(input.request.dataset_id()));
  if (!shared.traits) MILSERVE_RETURN_IF_ERROR(stored->Verify(progress));
  MILSERVE_ASSIGN_OR_RETURN(prepared, PreparedBags::Create(store_.blobs(), std::move(stored),
                                                           input.request, input.job, progress));
  if (!shared.traits) {
    const TaskInput settled{prepared->study.request, input.job, input.parts};
    MILSERVE_ASSIGN_OR_RETURN(const DataSet screened,
                              ScreenFor(store_, settled, *prepared->study.data, progress));
    shared.traits = screened.traits();
  }
  shared.prepared = prepared;
  return prepared;
}

absl::StatusOr<TaskOutcome> TaskRunner::Run(const TaskInput& given, int64_t part,
                                            Progress progress) {
  TaskInput input = given;
  if (given.job.has_recalibration()) {
    MILSERVE_ASSIGN_OR_RETURN(input.request, AsTest(given.request));
    input.job = AsTest(given.job);
  }
  const std::shared_ptr<SharedBags> shared = SharedBy(input.job.id());
  MILSERVE_ASSIGN_OR_RETURN(const auto prepared, Prepare(input, *shared, progress));
  input.request = prepared->study.request;
  const DataSet data = prepared->study.data->WithTraits(shared->traits);
  if (given.job.has_recalibration()) return RunRecalibration(store_, given, data, progress);
  if (part == input.parts) return Report(store_, input, data, progress);
  return input.request.has_test() ? Test(store_, input, data, *prepared, progress)
                                  : Learn(store_, input, part, data, *prepared, progress);
}

}  // namespace milserve::server
