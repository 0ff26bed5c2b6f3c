#include "core/evaluation/report.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/base/numbers.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/answered.h"
#include "core/evaluation/feature_findings.h"
#include "core/evaluation/fold_summary.h"
#include "core/evaluation/hazard_ratios.h"
#include "core/evaluation/risk_groups.h"
#include "core/evaluation/shortcuts.h"
#include "core/evaluation/subgroups.h"

namespace milserve {
namespace {

using Results = std::span<const v1::SplitResult>;

double MeanThreshold(Results results, int output) {
  Mean mean;
  for (const v1::SplitResult& result : results) mean.Add(result.thresholds(output));
  return *mean.Get();
}

void WriteFolds(Results results, const FoldSummary& summary, v1::EvaluationReport& report) {
  constexpr int kMostWarnings = 20;
  Mean instance_precision;
  for (size_t i = 0; i < results.size(); ++i) {
    const v1::SplitResult& result = results[i];
    v1::FoldReport& fold = *report.add_folds();
    fold.set_repeat(result.repeat());
    fold.set_fold(result.fold());
    fold.set_bags(result.predictions_size());
    fold.set_fit_seconds(result.fit_seconds());
    *fold.mutable_figures() = summary.OfFold(i);
    report.set_fit_seconds(report.fit_seconds() + result.fit_seconds() / results.size());
    // A result keeps no instance scores, so this is neither pooled nor given an interval.
    if (result.has_instance_average_precision()) {
      const double precision = result.instance_average_precision();
      fold.mutable_figures()->mutable_instance_average_precision()->set_value(precision);
      instance_precision.Add(precision);
    }
    for (const std::string& warning : result.warnings()) {
      if (report.warnings_size() >= kMostWarnings) break;
      report.add_warnings(results.size() == 1 ? warning
                                              : absl::StrCat("repeat ", result.repeat(), ", fold ",
                                                             result.fold(), ": ", warning));
    }
  }
  if (const std::optional<double> mean = instance_precision.Get()) {
    report.mutable_figures()->mutable_instance_average_precision()->set_value(*mean);
  }
}

void WriteDecisions(Results results, v1::EvaluationReport& report) {
  const int count = report.classes_size();
  report.mutable_confusion()->Resize(count * count, 0);
  for (const v1::SplitResult& result : results) {
    for (const v1::HeldOutPrediction& one : result.predictions()) {
      ++report.mutable_confusion()->at(one.true_class() * count + one.predicted_class());
    }
  }
  if (count == 2) report.set_threshold(MeanThreshold(results, 0));
  const auto without_auc = std::ranges::count_if(
      report.folds(), [](const v1::FoldReport& fold) { return !fold.figures().has_auc(); });
  if (without_auc == 0) return;
  if (results.size() == 1) {
    report.add_warnings(
        "the tested bags hold one class only, and give no AUC, average precision or balanced "
        "accuracy");
    return;
  }
  report.add_warnings(absl::StrCat(without_auc, " of ", results.size(),
                                   " test folds hold one class only, and give no AUC, average "
                                   "precision or balanced accuracy. Read the pooled figures, which "
                                   "lean low: each model saw fewer bags of the class that it is "
                                   "tested on"));
}

// Measures one of several labels as a task of two classes.
absl::Status WriteLabel(const Targets& targets, Results results, int label, v1::TargetReport& out,
                        Progress progress) {
  std::deque<v1::HeldOutPrediction> kept;
  std::vector<Predictions> folds;
  for (const v1::SplitResult& result : results) {
    folds.emplace_back();
    for (const v1::HeldOutPrediction& one : result.predictions()) {
      if (std::isnan(one.truth(label))) continue;
      v1::HeldOutPrediction& alone = kept.emplace_back();
      alone.set_bag_index(one.bag_index());
      alone.set_group(one.group());
      alone.set_true_class(one.truth(label) == 1);
      alone.set_predicted_class(one.predicted_labels(label));
      alone.add_probabilities(1 - one.probabilities(label));
      alone.add_probabilities(one.probabilities(label));
      folds.back().push_back(&alone);
    }
    if (folds.back().empty()) folds.pop_back();
  }
  const BagIndexes tested = TestedBags(folds);
  out.set_name(targets.outcome().names(label));
  out.set_bags(tested.size());
  out.set_positives(std::ranges::count(targets.Values(label, tested), 1.0));
  out.set_threshold(MeanThreshold(results, label));
  if (folds.empty()) return absl::OkStatus();
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary summary,
                            FoldSummary::Create(v1::TASK_CLASSES, folds, progress));
  *out.mutable_figures() = summary.Figures(FoldSummary::kMean);
  return absl::OkStatus();
}

absl::Status WriteSurvival(const DataSet& data, std::span<const v1::Covariate> covariates,
                           Results results, v1::EvaluationReport& report, Progress progress) {
  const Folds folds = FoldsOf(results);
  const std::span<const Predictions> first_repeat = RepeatsOf(folds).front();
  *report.mutable_brier_span() = results.front().brier_span();
  if (report.brier_span().empty()) {
    report.add_warnings(
        "there is no integrated Brier score, as follow-up ended before the times that it spans");
  }
  WriteRiskGroups(first_repeat, report);
  MILSERVE_ASSIGN_OR_RETURN(const std::vector<v1::HazardRatio> ratios,
                            FitHazardRatios(data, covariates, first_repeat, progress));
  Append(ratios, report.mutable_hazard_ratios());
  return absl::OkStatus();
}

absl::Status WriteLearningCurve(const DataSet& data, const EvaluationPlan& plan,
                                Results all_results, const FoldSummary& whole,
                                v1::EvaluationReport& report, Progress progress) {
  const auto add = [&](EvaluationPlan::Parts parts, const FoldSummary& summary) {
    Mean groups;
    for (size_t i = 0; i < parts.count; ++i)
      groups.Add(data.CountGroups(plan.Get(parts.first + i).train));
    v1::LearningPoint& point = *report.add_learning_curve();
    point.set_groups(std::lround(*groups.Get()));
    *point.mutable_figures() = summary.Figures(summary.Usual(summary.task().main_field));
  };
  // That of half the groups, or else the next.
  const EvaluationPlan::Parts* half = &plan.curve()[plan.curve().size() / 2];
  for (const EvaluationPlan::Parts& parts : plan.curve()) {
    const Results results = ResultsOf(all_results, parts);
    if (results.empty()) continue;
    MILSERVE_ASSIGN_OR_RETURN(
        const FoldSummary summary,
        FoldSummary::Create(report.outcome().task(), FoldsOf(results), progress));
    add(parts, summary);
    if (&parts == half && summary.groups() == whole.groups())
      *report.mutable_learning_gain() = whole.Leads(summary);
  }
  if (std::cmp_less(report.learning_curve_size(), plan.curve().size()))
    report.add_warnings("the learning curve lacks the points that have too few groups to train on");
  add({0, plan.main_size()}, whole);
  return absl::OkStatus();
}

void WriteFindings(Results results, v1::EvaluationReport& report) {
  std::vector<const v1::FeatureFindings*> findings;
  for (const v1::SplitResult& result : results) {
    if (result.has_feature_findings()) findings.push_back(&result.feature_findings());
  }
  if (!findings.empty()) *report.mutable_feature_findings() = MergeFindings(findings);
}

void WriteStanding(const Standing& standing, v1::EvaluationReport& report) {
  *report.mutable_figures() = standing.model.Figures(FoldSummary::kMean);
  *report.mutable_pooled() = standing.model.Figures(FoldSummary::kPooled);
  if (standing.chance_p_value) report.set_chance_p_value(*standing.chance_p_value);
  if (standing.baseline)
    *report.mutable_baseline() = standing.baseline->Figures(FoldSummary::kMean);
  if (standing.covariates) {
    *report.mutable_covariates_alone() = standing.covariates->Figures(FoldSummary::kMean);
    *report.mutable_added_value() = standing.AddedValue();
  }
  if (standing.model.groups() >= kLeastGroups) return;
  report.add_warnings(absl::StrCat("intervals and p-values need ", kLeastGroups,
                                   " tested groups, and there are only ", standing.model.groups()));
}

}  // namespace

absl::StatusOr<v1::EvaluationReport> MakeReport(const DataSet& data, const Targets& targets,
                                                const EvaluationPlan& plan, Results all_results,
                                                std::span<const v1::Covariate> covariates,
                                                Progress progress) {
  const TaskKind& task = TaskOf(targets);
  const Results results = ResultsOf(all_results, {0, plan.main_size()});
  if (results.empty()) return Invalid("a fold tests no bag");
  const Folds folds = FoldsOf(results);
  MILSERVE_ASSIGN_OR_RETURN(const Standing standing, Standing::Measure(targets, results, progress));
  v1::EvaluationReport report;
  *report.mutable_outcome() = targets.outcome();
  for (const std::string& name : targets.names()) report.add_classes(name);
  WriteStanding(standing, report);
  report.set_threshold_method(results.front().threshold_method());
  const BagIndexes tested = TestedBags(folds);
  report.set_bags(tested.size());
  if (data.grouped()) report.set_groups(data.CountGroups(tested));
  report.set_events(targets.CountEvents(tested));
  WriteFolds(results, standing.model, report);
  if (task.one_class()) WriteDecisions(results, report);
  if (task.one_class()) WriteAnswered(results, report);
  for (int label = 0; task.labels() && label < report.classes_size(); ++label) {
    MILSERVE_RETURN_IF_ERROR(WriteLabel(targets, results, label, *report.add_targets(), progress));
  }
  if (task.timed())
    MILSERVE_RETURN_IF_ERROR(WriteSurvival(data, covariates, results, report, progress));
  if (plan.by()) {
    MILSERVE_RETURN_IF_ERROR(
        WriteSubgroups(data, targets, *plan.by(), folds, standing.model, report, progress));
  }
  if (!plan.curve().empty())
    MILSERVE_RETURN_IF_ERROR(
        WriteLearningCurve(data, plan, all_results, standing.model, report, progress));
  MILSERVE_ASSIGN_OR_RETURN(
      const bool bags_matter,
      JudgeWithShortcuts(data, targets, plan, all_results, standing, report, progress));
  report.set_findings_withheld(!bags_matter);
  if (bags_matter) WriteFindings(results, report);
  return report;
}

}  // namespace milserve
