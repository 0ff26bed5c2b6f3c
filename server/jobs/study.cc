#include "server/jobs/study.h"

#include <algorithm>
#include <set>

#include "core/bags/limits.h"
#include "core/base/numbers.h"
#include "core/base/status.h"
#include "core/conventions/bag_sizes.h"
#include "core/conventions/feature_names.h"
#include "core/conventions/folds.h"
#include "core/conventions/groups.h"
#include "core/conventions/study.h"
#include "core/intake/intake.h"
#include "core/outcome/targets.h"
#include "core/screening/giveaways.h"

namespace milserve::server {
namespace {

void AddWarningOnce(const std::string& warning, v1::Job& job) {
  if (!warning.empty() && std::ranges::count(job.warnings(), warning) == 0)
    job.add_warnings(warning);
}

v1::TrainingSettings& SettingsIn(v1::CreateJobRequest& request) {
  return *(request.has_train() ? request.mutable_train()->mutable_settings()
                               : request.mutable_cross_validate()->mutable_settings());
}

// A stored model gets every feature that it names, or all if it takes as many as there are.
absl::StatusOr<std::set<size_t>> FindWanted(const DataSet& data, const Model* tested,
                                            const v1::TrainingSettings& settings) {
  if (tested == nullptr) {
    return FindKept(data,
                    std::vector(settings.keep_features().begin(), settings.keep_features().end()));
  }
  const auto& names = tested->signature().feature_names();
  const std::set<std::string> named(names.begin(), names.end());
  std::set<size_t> wanted;
  for (size_t i = 0; i < data.feature_names().size(); ++i) {
    if (tested->features() == data.features() || named.contains(data.feature_names()[i]))
      wanted.insert(i);
  }
  return wanted;
}

absl::Status JudgeFeatures(const DataSet& data, const Model* tested, v1::Job& job) {
  MILSERVE_ASSIGN_OR_RETURN(const std::set<size_t> wanted,
                            FindWanted(data, tested, job.provenance().settings()));
  const FeatureRoles roles = FindFeatureRoles(data.feature_names(), wanted);
  if (const v1::TrainingSettings& settings = job.provenance().settings();
      tested == nullptr && (settings.use_types() || settings.neighbours() > 0) &&
      NamePositions(data.feature_names())) {
    return Invalid(
        "there is no feature but the positions; add a measured one, such as a marker or the "
        "cell's area");
  }
  v1::StudyReading& reading = *job.mutable_study();
  Append(roles.unused, reading.mutable_unused_features());
  Append(roles.position, reading.mutable_position_features());
  if (roles.type) reading.set_type_feature(*roles.type);
  if (!roles.position.empty()) {
    auto& columns = *job.mutable_provenance()->mutable_origin()->mutable_position_columns();
    if (columns.empty()) {
      for (const size_t feature : roles.position) *columns.Add() = data.feature_names()[feature];
    }
  }
  if (tested == nullptr) AddWarningOnce(DescribeFeatureRoles(data.feature_names(), roles), job);
  return absl::OkStatus();
}

absl::Status JudgeIntake(const Study& study, const Model* tested, v1::Job& job) {
  const v1::TrainingSettings& settings = job.provenance().settings();
  MILSERVE_ASSIGN_OR_RETURN(
      const v1::Intake intake,
      tested != nullptr ? tested->signature().intake() : ChooseIntake(settings, study.extraction));
  if (ChangesNothing(intake)) return absl::OkStatus();
  *job.mutable_study()->mutable_intake() = intake;
  if (tested == nullptr && settings.transform().empty() &&
      study.extraction.arcsinh_cofactor() > 0) {
    AddWarningOnce(
        absl::StrCat("the values get the transform ", TransformText(intake),
                     ", which suits this cytometer; --transform (transform) chooses another"),
        job);
  }
  return absl::OkStatus();
}

absl::Status JudgeGroups(const DataSet& data, bool no_groups, std::span<LabelledBag> bags,
                         v1::Job& job) {
  v1::Provenance& provenance = *job.mutable_provenance();
  MILSERVE_RETURN_IF_ERROR(
      CheckAllGrouped(bags, data.grouped() ? provenance.origin().group_column() : ""));
  if (const auto groups = data.grouped() || no_groups
                              ? std::nullopt
                              : FindGroupsInIds(bags, data.study().outcome)) {
    job.mutable_study()->set_groups_from_ids(true);
    provenance.set_grouped(true);
    provenance.mutable_origin()->set_group_column(groups->name);
    AddWarningOnce(DescribeGroupsInIds(bags, *groups), job);
    for (size_t i = 0; i < bags.size(); ++i) bags[i].group = groups->cells[i];
  }
  job.mutable_study()->set_group_column(provenance.origin().group_column());
  return absl::OkStatus();
}

size_t SampledRows(const BagView& bag, const v1::TrainingSettings& settings) {
  return settings.has_sample_instances() ? std::min<size_t>(bag.rows(), settings.sample_instances())
                                         : bag.rows();
}

// Without a number of folds there are 5, or as many as the scarcest class can fill.
absl::Status SettleFolds(const DataSet& data, v1::FoldPlan& plan) {
  constexpr size_t kUsualFolds = 5;
  for (int repeat = 0; repeat < plan.assignments_size(); ++repeat) {
    auto& cells = *plan.mutable_assignments(repeat)->mutable_folds();
    const absl::StatusOr<FoldCells> read = ReadFoldCells({"", {cells.begin(), cells.end()}});
    MILSERVE_RETURN_IF_ERROR(Within(read.status(), "the folds of repeat ", repeat + 1));
    cells.Assign(read->folds.begin(), read->folds.end());
  }
  if (plan.folds() > 0 || plan.has_by() || !plan.assignments().empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const Targets targets, Targets::Find(data));
  const size_t groups = targets.FindScarcest(data, data.All()).groups;
  // Of two groups, one would be left to train on.
  if (groups > 2 && groups < kUsualFolds) plan.set_folds(groups);
  return absl::OkStatus();
}

void WarnOfValidationBags(const v1::FoldPlan& plan, v1::Job& job) {
  std::set<uint32_t> bags;
  for (const v1::FoldAssignment& repeat : plan.assignments()) {
    const auto read = ReadFoldCells({"", {repeat.folds().begin(), repeat.folds().end()}});
    if (read.ok()) bags.insert(read->validation.begin(), read->validation.end());
  }
  if (!bags.empty()) AddWarningOnce(DescribeValidationBags(bags.size()), job);
}

}  // namespace

StudyAnswers AnswersOf(const v1::StudyOptions& options) {
  const auto texts = [](const auto& field) { return std::vector(field.begin(), field.end()); };
  return {options.no_groups(), options.classes(), texts(options.event_value()),
          texts(options.missing_codes()), texts(options.real_values())};
}

bool AsksForEvidence(const v1::CreateJobRequest& request) {
  v1::EvidenceOptions options = request.evidence();
  options.clear_instance_details_id();
  return options.ByteSizeLong() > 0;
}

absl::Status JudgeStudy(const v1::CreateJobRequest& request, const DataSet& uploaded,
                        const Model* tested, v1::Job& job) {
  const v1::TrainingSettings& settings = *job.mutable_provenance()->mutable_settings() =
      tested != nullptr     ? tested->card().settings()
      : request.has_train() ? request.train().settings()
                            : request.cross_validate().settings();
  MILSERVE_CHECK_SETTING(settings, sample_instances, 1, kMaxBagRows);
  if (settings.has_sample_instances() && (KeepsHeatMaps(request) || !request.marks().empty())) {
    return Invalid("heat maps, populations and marks need whole bags, but the setting ",
                   "sample_instances draws a part of each");
  }
  if (tested != nullptr && !request.marks().empty())
    return Invalid("marks only train, and this job trains nothing");
  const Study& study = uploaded.study();
  StudyAnswers answers = AnswersOf(request.study());
  // What a model took for an event was settled when it was trained.
  if (tested != nullptr &&
      tested->signature().outcome().event_meaning() == study.outcome.event_meaning())
    answers.event_value.emplace_back();
  const auto& columns = request.origin().outcome_columns();
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<std::string> warnings,
                            CheckOutcomes(uploaded.bags(), study, columns.empty() ? "" : columns[0],
                                          answers, tested != nullptr));
  for (const std::string& warning : warnings) AddWarningOnce(warning, job);
  WarnOfValidationBags(request.cross_validate().plan(), job);
  MILSERVE_RETURN_IF_ERROR(JudgeFeatures(uploaded, tested, job));
  MILSERVE_RETURN_IF_ERROR(JudgeIntake(study, tested, job));
  std::vector<LabelledBag> bags(uploaded.bags().begin(), uploaded.bags().end());
  MILSERVE_RETURN_IF_ERROR(JudgeGroups(uploaded, answers.no_groups, bags, job));
  if (tested != nullptr || settings.size_is_evidence()) return absl::OkStatus();
  for (LabelledBag& bag : bags)
    bag.instances = bag.instances.Rows(0, SampledRows(bag.instances, settings));
  return RefuseTellingSizes(bags, study.outcome);
}

absl::StatusOr<JobStudy> ViewStudy(const v1::CreateJobRequest& request, const v1::Job& job,
                                   const DataSet& uploaded, const v1::Intake& intake) {
  JobStudy study{request, {}};
  const std::set<size_t> unused(job.study().unused_features().begin(),
                                job.study().unused_features().end());
  std::vector<std::string> names;
  for (size_t i = 0; i < uploaded.features(); ++i) {
    if (unused.contains(i)) continue;
    study.features.push_back(i);
    if (!uploaded.feature_names().empty()) names.push_back(uploaded.feature_names()[i]);
  }
  MILSERVE_RETURN_IF_ERROR(CheckIntake(intake, study.features.size()));
  std::vector<LabelledBag> bags(uploaded.bags().begin(), uploaded.bags().end());
  if (const auto groups = job.study().groups_from_ids()
                              ? FindGroupsInIds(bags, uploaded.study().outcome)
                              : std::nullopt) {
    for (size_t i = 0; i < bags.size(); ++i) bags[i].group = groups->cells[i];
  }
  const v1::TrainingSettings& settings = job.provenance().settings();
  const size_t width = WidthAfter(intake, study.features.size());
  for (LabelledBag& bag : bags) {
    const bool exact =
        intake.transform() == v1::Intake::TRANSFORM_NONE && width == study.features.size();
    bag.instances = BagView(nullptr, SampledRows(bag.instances, settings), width,
                            exact ? bag.instances.type() : ElementType::kFloat32);
  }
  Study facts = uploaded.study();
  facts.added_features = width - study.features.size();
  MILSERVE_ASSIGN_OR_RETURN(study.data,
                            DataSet::Create(std::move(bags), NamesAfter(intake, std::move(names)),
                                            uploaded.id(), std::move(facts)));
  // An earlier release planned the job, without these rules.
  if (!job.has_study()) return study;
  if (settings.has_sample_instances() && request.has_evidence())
    study.request.mutable_evidence()->clear_instance_details_id();
  if (KeepsHeatMaps(request)) study.request.mutable_evidence()->set_keep_heat_maps(true);
  if (!request.has_test() && !unused.empty()) {
    // Positions would shift, so it names them.
    auto& kept = *SettingsIn(study.request).mutable_keep_features();
    MILSERVE_ASSIGN_OR_RETURN(const std::set<size_t> sound,
                              FindKept(uploaded, std::vector(kept.begin(), kept.end())));
    kept.Clear();
    for (const size_t feature : sound) *kept.Add() = uploaded.feature_names()[feature];
  }
  if (request.has_cross_validate()) {
    MILSERVE_RETURN_IF_ERROR(
        SettleFolds(*study.data, *study.request.mutable_cross_validate()->mutable_plan()));
  }
  return study;
}

}  // namespace milserve::server
