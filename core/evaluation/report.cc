#include "core/evaluation/report.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "absl/strings/str_format.h"
#include "core/base/statistics.h"
#include "core/base/status.h"
#include "core/evaluation/feature_findings.h"
#include "core/evaluation/fold_summary.h"
#include "core/evaluation/risk_groups.h"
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
  *out.mutable_figures() = summary.Figures(FoldSummary::kMean, summary.inflation());
  return absl::OkStatus();
}

void AddVerdict(const FoldSummary& model, const FoldSummary& rival, const char* name,
                v1::EvaluationReport& report) {
  // In deviations, with room for the luck of training, which resampling does not see.
  constexpr double kClearLead = 2.3;
  constexpr FoldSummary::Over kPooled = FoldSummary::kPooled;
  const int field = model.main().field;
  if (!model.Value(kPooled, field) || !rival.Value(kPooled, field)) return;
  const double own = *model.Value(model.Usual(field), field);
  const double other = *rival.Value(rival.Usual(field), field);
  const bool clear =
      own > other && *model.Value(kPooled, field) - *rival.Value(kPooled, field) >
                         kClearLead * std::sqrt(model.VarianceOfLead(rival, kPooled, field));
  report.add_verdicts(absl::StrFormat(
      "The model is %s than %s%s: %s %.3f against %.3f.", clear ? "better" : "no better", name,
      clear || own <= other ? "" : ", as far as these bags can tell", model.main().name, own,
      other));
}

// The figures of a simple model beside the main one.
absl::StatusOr<v1::Figures> Compare(const FoldSummary& model, const std::vector<Predictions>& folds,
                                    const char* name, v1::EvaluationReport& report,
                                    Progress progress) {
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary rival,
                            FoldSummary::Create(report.outcome().task(), folds, progress));
  AddVerdict(model, rival, name, report);
  return rival.Figures(FoldSummary::kMean, rival.inflation());
}

}  // namespace

absl::StatusOr<v1::EvaluationReport> MakeReport(const DataSet& data, const Targets& targets,
                                                Results results, const BagColumn* by,
                                                Progress progress) {
  const v1::Task task = targets.outcome().task();
  const std::vector<Predictions> folds = FoldsOf(results);
  if (folds.empty()) return Invalid("a fold tests no bag");
  MILSERVE_ASSIGN_OR_RETURN(const FoldSummary summary, FoldSummary::Create(task, folds, progress));
  v1::EvaluationReport report;
  *report.mutable_outcome() = targets.outcome();
  for (const std::string& name : targets.names()) report.add_classes(name);
  *report.mutable_figures() = summary.Figures(FoldSummary::kMean, summary.inflation());
  *report.mutable_pooled() = summary.Figures(FoldSummary::kPooled, summary.inflation());
  report.set_threshold_method(results.front().threshold_method());
  const BagIndexes tested = TestedBags(folds);
  report.set_bags(tested.size());
  if (data.grouped()) report.set_groups(data.CountGroups(tested));
  report.set_events(targets.CountEvents(tested));
  WriteFolds(results, summary, report);

  if (const auto own = FoldsOf(results, &v1::SplitResult::baseline); !own.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(
        *report.mutable_baseline(),
        Compare(summary, own, "the baseline, a linear model of the bags' means", report, progress));
  }
  if (const auto own = FoldsOf(results, &v1::SplitResult::covariates_alone); !own.empty()) {
    MILSERVE_ASSIGN_OR_RETURN(*report.mutable_covariates_alone(),
                              Compare(summary, own, "the covariates alone", report, progress));
  }
  if (task == v1::TASK_CLASSES) WriteDecisions(results, report);
  for (int label = 0; task == v1::TASK_MULTILABEL && label < report.classes_size(); ++label) {
    MILSERVE_RETURN_IF_ERROR(WriteLabel(targets, results, label, *report.add_targets(), progress));
  }
  if (task == v1::TASK_SURVIVAL) {
    Predictions first_repeat;
    for (size_t i = 0; i < folds.size() && results[i].repeat() == results[0].repeat(); ++i) {
      first_repeat.insert(first_repeat.end(), folds[i].begin(), folds[i].end());
    }
    WriteRiskGroups(data, first_repeat, report);
  }
  if (by != nullptr) {
    MILSERVE_RETURN_IF_ERROR(
        WriteSubgroups(data, targets, *by, folds, summary.inflation(), report, progress));
  }
  std::vector<const v1::FeatureFindings*> findings;
  for (const v1::SplitResult& result : results) {
    if (result.has_feature_findings()) findings.push_back(&result.feature_findings());
  }
  if (!findings.empty()) *report.mutable_feature_findings() = MergeFindings(findings);
  return report;
}

}  // namespace milserve
