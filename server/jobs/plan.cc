#include "server/jobs/plan.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/spelling.h"
#include "core/base/status.h"
#include "core/conventions/polarity.h"
#include "core/intake/bag_intake.h"
#include "core/outcome/covariates.h"
#include "core/outcome/link.h"
#include "core/populations/search.h"
#include "core/screening/screen.h"
#include "core/selection/trainer.h"
#include "server/jobs/input_checks.h"
#include "server/jobs/provenance.h"
#include "server/jobs/recalibration.h"
#include "server/jobs/study.h"

namespace milserve::server {
namespace {

// The positive class of the version that serves, if the bags have its two classes and names alone
// would not give it again. Else empty.
std::string InheritedPositive(const Store& store, const std::string& name, const DataSet& data) {
  v1::ModelRef ref;
  ref.set_name(name);
  const absl::StatusOr<StoredVersion> serving = store.models().Find(ref);
  if (!serving.ok()) return "";
  const absl::StatusOr<ModelPtr> model = store.models().Load(*serving);
  if (!model.ok()) return "";
  const v1::ModelSignature& signature = (*model)->signature();
  const auto& classes = signature.classes();
  if (!HasTwoClasses(signature) || signature.positive_is_arbitrary()) return "";
  std::set<std::string> labels;
  for (size_t i = 0; i < data.size(); ++i) labels.insert(ValueKey(data.bag(i).label));
  if (labels != std::set{ValueKey(classes[0]), ValueKey(classes[1])}) return "";
  if (!(*model)->card().settings().positive_class().empty()) return classes[1];
  // Format 1 took the rarer class, which is kept where names do not decide. Later ones went by
  // names, which is no choice to keep.
  return (*model)->card().has_provenance() || UsualPositive(classes[0], classes[1]) ? ""
                                                                                    : classes[1];
}

void Describe(const DataSet& data, const Targets& targets, v1::Job& job) {
  for (const std::string& name : targets.names()) job.add_classes(name);
  *job.mutable_outcome() = targets.outcome();
  job.set_events(targets.CountEvents(data.All()));
}

// The report holds the predictions of all splits at once: the model's, the baseline's, those of the
// covariates alone and of a shortcut, and a ranking of them for each class or label.
int64_t ReportBytes(const DataSet& data, const Targets& targets, size_t predictions) {
  const size_t copies = data.study().covariates.empty() ? 3 : 4;
  const size_t per_output = TaskOf(targets).labels() ? 17 : 8;
  size_t id_bytes = 0;
  for (const LabelledBag& bag : data.bags()) id_bytes += bag.id.size();
  return static_cast<int64_t>(predictions * (copies * (400 + per_output * targets.outputs()) +
                                             24 * targets.outputs() + 2 * id_bytes / data.size()));
}

absl::Status PlanEvidence(const v1::EvidenceOptions& options, const EvaluationPlan& all,
                          const DataSet& data, const Targets& targets, v1::Job& job) {
  if (!options.heat_map_target().empty())
    MILSERVE_RETURN_IF_ERROR(FindClass(SignatureOf(targets), options.heat_map_target()).status());
  const auto warn = [&](const BagColumn& column) {
    const std::optional<std::string> warning = column.FindConfounding(data, targets);
    // One column may have several roles.
    if (warning && std::ranges::count(job.warnings(), *warning) == 0) job.add_warnings(*warning);
  };
  if (all.by()) warn(*all.by());
  for (const EvaluationPlan::Site& site : all.sites()) warn(site.column);
  return absl::OkStatus();
}

// Null unless the request is for a test.
absl::StatusOr<ModelPtr> PlanTestedModel(const Store& store, const v1::CreateJobRequest& request,
                                         JobPlan& plan) {
  if (!request.has_test()) return nullptr;
  MILSERVE_ASSIGN_OR_RETURN(const StoredVersion stored,
                            store.models().Find(request.test().model()));
  *plan.job.mutable_model() = stored.version.id();
  plan.memory = static_cast<int64_t>(4 * stored.version.file_bytes());
  return store.models().Load(stored);
}

absl::Status PlanTest(const ModelPtr& model, const v1::CreateJobRequest& request,
                      const DataSet& data, JobPlan& plan) {
  const v1::TestWork& work = request.test();
  plan.job.set_kind(v1::JOB_KIND_TEST);
  MILSERVE_RETURN_IF_ERROR(
      Within(CheckTestInput(data, *model, work.by_position()), "the data set"));
  MILSERVE_RETURN_IF_ERROR(CheckIds(data));
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, Targets::OfModel(data, model->signature()));
  for (size_t i = 0; i < data.size(); ++i) {
    MILSERVE_RETURN_IF_ERROR(
        Within(EncodeCovariates(model->signature(), CovariatesOf(data, i)).status(), "bag '",
               data.bag(i).id, "'"));
  }
  Describe(data, targets, plan.job);
  plan.job.set_estimated_seconds(6e-11 * data.CountInstances(data.All()) * model->work_per_row());
  plan.memory += static_cast<int64_t>(4 * sizeof(float) * model->work_per_row());
  plan.memory += ReportBytes(data, targets, data.size());
  MILSERVE_ASSIGN_OR_RETURN(const EvaluationPlan all, PlanEvaluation(request, data, targets));
  plan.job.mutable_provenance()->set_folds("one test of a trained model");
  return PlanEvidence(request.evidence(), all, data, targets, plan.job);
}

absl::Status AddCost(const Trainer& trainer, const BagIndexes& bags, size_t threads,
                     JobPlan& plan) {
  MILSERVE_ASSIGN_OR_RETURN(const Cost cost, trainer.Estimate(bags, threads));
  plan.job.set_estimated_seconds(plan.job.estimated_seconds() + cost.seconds);
  plan.memory = std::max<int64_t>(plan.memory, cost.bytes);
  return absl::OkStatus();
}

absl::Status PlanTraining(const Store& store, const v1::CreateJobRequest& request,
                          const DataSet& data, size_t threads, JobPlan& plan) {
  const v1::TrainWork& work = request.train();
  plan.job.set_kind(v1::JOB_KIND_TRAIN);
  plan.job.mutable_model()->set_name(work.model_name());
  MILSERVE_RETURN_IF_ERROR(CheckModelName(work.model_name()));
  if (AsksForEvidence(request))
    return Invalid("subgroups, heat maps and populations belong to an evaluation");
  const std::string& given = work.settings().positive_class();
  plan.job.set_chosen_positive(given.empty() ? InheritedPositive(store, work.model_name(), data)
                                             : given);
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer,
                            Trainer::Create(data, SettingsOf(request, plan.job), request.marks()));
  MILSERVE_RETURN_IF_ERROR(AddCost(trainer, data.All(), threads, plan));
  Describe(data, trainer.targets(), plan.job);
  *plan.job.mutable_provenance()->mutable_settings() = SettingsOf(request, plan.job);
  MILSERVE_ASSIGN_OR_RETURN(v1::ModelSignature signature, trainer.Signature(data.All()));
  AttachIntake(plan.job.study().intake(), signature);
  return store.models().CheckPromotion(work.model_name(), PromotionOf(work), signature);
}

absl::Status PlanCrossValidation(const v1::CreateJobRequest& request, const DataSet& data,
                                 size_t threads, JobPlan& plan) {
  const v1::CrossValidateWork& work = request.cross_validate();
  plan.job.set_kind(v1::JOB_KIND_CROSS_VALIDATE);
  plan.job.set_chosen_positive(work.settings().positive_class());
  MILSERVE_ASSIGN_OR_RETURN(const Trainer trainer,
                            Trainer::Create(data, work.settings(), request.marks()));
  MILSERVE_ASSIGN_OR_RETURN(const EvaluationPlan all,
                            PlanEvaluation(request, data, trainer.targets()));
  const SplitPlan& splits = *all.splits();
  plan.parts = static_cast<int64_t>(all.size());
  size_t predictions = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    const Split split = all.Get(i);
    predictions += split.test.size();
    const absl::Status status = Within(AddCost(trainer, split.train, threads, plan),
                                       "training for repeat ", split.repeat, ", fold ", split.fold);
    if (status.ok() || i >= all.main_size()) continue;
    // What is odd about the folds is the likely cause.
    std::string message(status.message());
    for (const std::string& warning : splits.warnings()) absl::StrAppend(&message, "; ", warning);
    return {status.code(), message};
  }
  plan.memory += ReportBytes(data, trainer.targets(), predictions);
  for (const std::string& warning : splits.warnings()) plan.job.add_warnings(warning);
  Describe(data, trainer.targets(), plan.job);
  *plan.job.mutable_provenance()->mutable_settings() = work.settings();
  plan.job.mutable_provenance()->set_folds(splits.description());
  return PlanEvidence(request.evidence(), all, data, trainer.targets(), plan.job);
}

absl::Status CheckFits(int64_t bytes, int64_t memory) {
  if (bytes <= memory) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "the job needs about ", (bytes >> 20) + 1, " MiB of memory, but --training-memory is ",
      memory >> 20, " MiB; raise it, or use fewer threads, features, concepts or repeats"));
}

}  // namespace

v1::TrainingSettings SettingsOf(const v1::CreateJobRequest& request, const v1::Job& job) {
  v1::TrainingSettings settings =
      request.has_train() ? request.train().settings() : request.cross_validate().settings();
  if (settings.positive_class().empty()) settings.set_positive_class(job.chosen_positive());
  return settings;
}

absl::StatusOr<EvaluationPlan> PlanEvaluation(const v1::CreateJobRequest& request,
                                              const DataSet& data, const Targets& targets) {
  const v1::EvidenceOptions& evidence = request.evidence();
  EvaluationAsked asked = {.seed = request.cross_validate().settings().seed(),
                           .sites = {evidence.sites().begin(), evidence.sites().end()},
                           .learning_curve = evidence.learning_curve()};
  // The site may be what is to be predicted.
  std::erase_if(asked.sites, [&](const v1::BagColumn& site) {
    return std::ranges::count(request.origin().outcome_columns(), site.name()) > 0;
  });
  if (!request.has_test()) asked.folds = request.cross_validate().plan();
  if (evidence.has_by()) asked.by = evidence.by();
  return EvaluationPlan::Create(data, targets, asked);
}

absl::StatusOr<JobPlan> PlanJob(const Store& store, const v1::CreateJobRequest& asked,
                                const v1::DatasetManifest& manifest,
                                const TrainingCapacity& capacity) {
  const bool recalibrates = asked.train().has_recalibrate();
  MILSERVE_ASSIGN_OR_RETURN(const v1::CreateJobRequest given, recalibrates ? AsTest(asked) : asked);
  MILSERVE_ASSIGN_OR_RETURN(const DataSet uploaded, ViewManifest(manifest, {}, ""));
  MILSERVE_RETURN_IF_ERROR(CheckOrigin(given.origin()));
  JobPlan plan;
  *plan.job.mutable_warnings() = given.warnings();
  *plan.job.mutable_provenance() = ProvenanceOf(given, uploaded);
  MILSERVE_ASSIGN_OR_RETURN(const ModelPtr tested, PlanTestedModel(store, given, plan));
  MILSERVE_RETURN_IF_ERROR(JudgeStudy(given, uploaded, tested.get(), plan.job));
  // A model is checked against the bags as they come.
  const v1::Intake intake = plan.job.study().intake();
  MILSERVE_ASSIGN_OR_RETURN(const JobStudy study,
                            ViewStudy(given, plan.job, uploaded, tested ? v1::Intake() : intake));
  const v1::CreateJobRequest& request = study.request;
  const DataSet& data = *study.data;
  MILSERVE_RETURN_IF_ERROR(request.has_test() ? PlanTest(tested, request, data, plan)
                           : request.has_train()
                               ? PlanTraining(store, request, data, capacity.threads, plan)
                               : PlanCrossValidation(request, data, capacity.threads, plan));
  if (recalibrates)
    MILSERVE_RETURN_IF_ERROR(PlanRecalibration(store, asked.train(), *tested, data, plan.job));
  // Threads share memory and wait for each other, so twice as many are not twice as fast.
  plan.job.set_estimated_seconds(plan.job.estimated_seconds() / std::pow(capacity.threads, 0.6));
  // The manifest, and the instance scores that are measured against its labels.
  plan.memory += static_cast<int64_t>(16 * manifest.ByteSizeLong());
  // Each bag's place in folds and tables, and its scores.
  plan.memory += int64_t{manifest.bags_size()} * (600 + 32 * plan.job.classes_size());
  uint64_t most_rows = 0;
  for (const v1::BagManifest& bag : manifest.bags()) {
    plan.memory += static_cast<int64_t>(16 * bag.instance_labels().size());
    most_rows = std::max(most_rows, bag.rows());
  }
  plan.memory +=
      static_cast<int64_t>(BagIntake::HeldBytes(intake, most_rows, study.features.size()));
  if (request.evidence().populations())
    plan.memory = std::max<int64_t>(
        plan.memory, PopulationSearchBytes(data, std::max(plan.job.classes_size(), 1)));
  // One heat map with its details, and a copy of it in bytes.
  if (request.evidence().keep_heat_maps()) plan.memory += static_cast<int64_t>(128 * most_rows);
  MILSERVE_ASSIGN_OR_RETURN(const std::optional<int64_t> largest, store.tasks().LargestWorker());
  MILSERVE_RETURN_IF_ERROR(CheckFits(plan.memory, std::max(capacity.memory, largest.value_or(0))));
  return plan;
}

}  // namespace milserve::server
