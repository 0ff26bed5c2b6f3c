#include "client/cli/print/evaluation_output.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/print/console.h"
#include "client/cli/print/evidence_output.h"
#include "client/cpp/text.h"

namespace milserve::client {
namespace {

// A figure that no fold defines, as where each site has one class, may still be defined pooled.
void AddPooledOnly(const v1::EvaluationReport& report, std::vector<Row>& rows) {
  const std::vector<NamedFigure> means = DefinedFigures(report.figures());
  for (const NamedFigure& one : DefinedFigures(report.pooled())) {
    if (std::ranges::count(means, one.key, &NamedFigure::key) > 0) continue;
    rows.push_back(
        {one.name + " (pooled)", FigureText(one, one.figure.value()), IntervalText(one)});
  }
}

void PrintFigures(const v1::EvaluationReport& report) {
  std::vector<std::pair<const char*, const v1::Figures*>> others;
  if (report.has_baseline()) others.emplace_back("baseline", &report.baseline());
  if (report.has_covariates_alone()) {
    others.emplace_back("covariates alone", &report.covariates_alone());
  }
  if (report.has_pooled()) others.emplace_back("pooled", &report.pooled());
  std::vector<Row> rows = {{}, {"figure", "value", "95% interval"}};
  for (const auto& [name, figures] : others) rows.back().emplace_back(name);
  for (const NamedFigure& one : DefinedFigures(report.figures())) {
    rows.push_back({one.name, FigureText(one, one.figure.value()), IntervalText(one)});
    for (const auto& [name, figures] : others) rows.back().push_back(ValueText(*figures, one.key));
  }
  AddPooledOnly(report, rows);
  rows.emplace_back();
  PrintTable(rows);
  for (const std::string& verdict : report.verdicts()) Print(verdict);
  if (report.has_pooled()) Print(kPooledNote);
}

void PrintConfusion(const v1::EvaluationReport& report) {
  const int classes = report.classes_size();
  if (classes == 0 || report.confusion_size() != classes * classes) return;
  std::vector<Row> rows = {{}, {"true \\ predicted"}};
  rows.back().insert(rows.back().end(), report.classes().begin(), report.classes().end());
  for (int i = 0; i < classes * classes; ++i) {
    if (i % classes == 0) rows.push_back({report.classes(i / classes)});
    rows.back().push_back(absl::StrCat(report.confusion(i)));
  }
  PrintTable(rows);
}

void PrintTargets(const v1::EvaluationReport& report) {
  if (report.targets().empty()) return;
  std::vector<Row> rows = {{}, {"label", "bags", "with it", "threshold"}};
  // The JSON and the report have all figures; these fit a terminal.
  v1::Figures shown;
  shown.mutable_auc();
  shown.mutable_average_precision();
  shown.mutable_sensitivity();
  shown.mutable_specificity();
  const std::vector<NamedFigure> columns = DefinedFigures(shown);
  for (const NamedFigure& column : columns) rows.back().push_back(column.name);
  for (const v1::TargetReport& target : report.targets()) {
    rows.push_back({target.name(), absl::StrCat(target.bags()), absl::StrCat(target.positives()),
                    Fixed(target.threshold())});
    for (const NamedFigure& one : columns)
      rows.back().push_back(ValueText(target.figures(), one.key));
  }
  PrintTable(rows);
}

void PrintRiskGroups(const v1::EvaluationReport& report) {
  if (report.risk_groups().empty()) return;
  std::vector<Row> rows = {{}, {"group", "bags", "events"}};
  for (const v1::RiskGroup& group : report.risk_groups()) {
    rows.push_back({group.name(), absl::StrCat(group.bags()), absl::StrCat(group.events())});
  }
  PrintTable(rows);
  if (report.has_log_rank_p())
    Print(absl::StrFormat("log-rank test: p = %.2g", report.log_rank_p()));
}

std::string SubgroupCounts(const v1::Subgroup& subgroup, const v1::EvaluationReport& report) {
  std::vector<std::string> parts;
  parts.reserve(report.classes_size());
  for (int i = 0; i < std::min(report.classes_size(), subgroup.class_bags_size()); ++i) {
    parts.push_back(absl::StrCat(report.classes(i), ": ", subgroup.class_bags(i)));
  }
  if (report.outcome().task() == v1::TASK_SURVIVAL)
    parts.push_back(Count(subgroup.events(), "event"));
  return absl::StrCat(Count(subgroup.bags(), "bag"),
                      subgroup.groups() > 0 ? " of " + Count(subgroup.groups(), "group") : "",
                      parts.empty() ? "" : " (" + List(parts, 8) + ")");
}

// A row for each value and figure would be long, so many values get only the task's main figures.
void PrintSubgroups(const v1::EvaluationReport& report) {
  if (report.subgroups().empty()) return;
  constexpr int kMostInFull = 3;
  constexpr std::array kMainFigures = {"accuracy", "auc",  "macro_auc",
                                       "spearman", "rmse", "c_index"};
  std::vector<NamedFigure> figures =
      DefinedFigures(report.has_pooled() ? report.pooled() : report.figures());
  const bool in_full = report.subgroups_size() <= kMostInFull;
  std::erase_if(figures, [&](const NamedFigure& one) {
    return !in_full && std::ranges::count(kMainFigures, one.key) == 0;
  });
  std::vector<Row> counts = {{}, {report.subgroup_column()}};
  std::vector<Row> by_figure = {{}, {"figure"}};
  for (const NamedFigure& one : figures) {
    by_figure.push_back({one.name});
    if (!in_full) counts.back().push_back(one.name);
  }
  counts.back().emplace_back("tested");
  for (const v1::Subgroup& subgroup : report.subgroups()) {
    const std::vector<NamedFigure> own = DefinedFigures(subgroup.figures());
    counts.push_back({subgroup.value()});
    by_figure[1].push_back(subgroup.value());
    for (size_t i = 0; i < figures.size(); ++i) {
      const auto found = std::ranges::find(own, figures[i].key, &NamedFigure::key);
      std::string cell = found == own.end() ? "-" : FigureText(*found, found->figure.value());
      if (found != own.end() && found->figure.has_low()) cell += " (" + IntervalText(*found) + ")";
      (in_full ? by_figure[i + 2] : counts.back()).push_back(cell);
    }
    counts.back().push_back(SubgroupCounts(subgroup, report));
  }
  PrintTable(counts);
  if (in_full) PrintTable(by_figure);
  Print(absl::StrCat("A subgroup's figures are pooled, with 95% intervals.",
                     in_full ? "" : " --json and --report have all figures."));
}

}  // namespace

std::string FigureText(const NamedFigure& figure, double value) {
  return figure.has_unit ? Measured(value) : Fixed(value);
}

std::string ValueText(const v1::Figures& figures, const std::string& key) {
  const std::vector<NamedFigure> all = DefinedFigures(figures);
  const auto found = std::ranges::find(all, key, &NamedFigure::key);
  return found == all.end() ? "-" : FigureText(*found, found->figure.value());
}

std::string IntervalText(const NamedFigure& figure) {
  if (!figure.figure.has_low()) return "";
  return FigureText(figure, figure.figure.low()) + " to " +
         FigureText(figure, figure.figure.high());
}

void PrintEvaluation(const v1::EvaluationReport& report) {
  PrintFigures(report);
  PrintConfusion(report);
  PrintTargets(report);
  PrintRiskGroups(report);
  PrintSubgroups(report);
  PrintFeatureFindings(report.feature_findings());
  for (const v1::TypeContrast& contrast : report.type_contrasts()) PrintTypeContrast(contrast);
}

}  // namespace milserve::client
