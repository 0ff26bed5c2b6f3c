#include "client/cli/evaluation_output.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "client/report/figures.h"

namespace milserve::client {
namespace {

std::string FigureText(const NamedFigure& figure, double value) {
  return figure.has_unit ? Measured(value) : Fixed(value);
}

std::string ValueText(const v1::Figures& figures, const std::string& key) {
  const std::vector<NamedFigure> all = DefinedFigures(figures);
  const auto found = std::ranges::find(all, key, &NamedFigure::key);
  return found == all.end() ? "-" : FigureText(*found, found->figure.value());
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
    const v1::Figure& figure = one.figure;
    rows.push_back({one.name, FigureText(one, figure.value()),
                    figure.has_low()
                        ? FigureText(one, figure.low()) + " to " + FigureText(one, figure.high())
                        : ""});
    for (const auto& [name, figures] : others) rows.back().push_back(ValueText(*figures, one.key));
  }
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

}  // namespace

void PrintEvaluation(const v1::EvaluationReport& report) {
  PrintFigures(report);
  PrintConfusion(report);
  PrintTargets(report);
  PrintRiskGroups(report);
}

}  // namespace milserve::client
