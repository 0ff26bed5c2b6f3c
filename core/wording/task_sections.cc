#include <array>
#include <cmath>

#include "core/base/distributions.h"
#include "core/wording/names.h"
#include "core/wording/sections.h"

namespace milserve::wording {
namespace {

void AddLabels(const Writer& out, const v1::EvaluationReport& report) {
  if (report.targets().empty()) return;
  const TaskKind& task = TaskOf(v1::TASK_CLASSES);
  const Writer section = out.Section("Each label");
  section.Add(kPages).set_note(
      "A bag has a label from its threshold up. Bags whose label is unknown do not count.");
  v1::Chart& chart =
      section.AddChart("label-aucs", "AUC of each label", "Label", task.main().title);
  ShowChance(chart, task);
  AddKey(chart, "with its 95% interval");
  std::vector<const v1::Figures*> all;
  all.reserve(report.targets_size());
  for (const v1::TargetReport& label : report.targets()) {
    AddItem(chart, label.name(), task.main(), task.main().In(label.figures()));
    all.push_back(&label.figures());
  }
  const std::vector kinds = KindsIn(v1::TASK_CLASSES, all);
  for (const v1::Reach reach : {kPages, kTerminal}) {
    Writer::Table table = section.AddTable(reach, "labels", "Figures of each label");
    for (const v1::TargetReport& label : report.targets()) {
      table.Row().Add("label", {label.name()}).Add("bags", Whole(label.bags()));
      table.Add("with it", Whole(label.positives())).Add("threshold", Number(label.threshold()));
      for (const FigureKind* kind : kinds) {
        if (kind->brief || reach == kPages)
          table.Add(kind->title, ValueOf(*kind, kind->In(label.figures())));
      }
    }
  }
}

std::string LogRankText(const v1::EvaluationReport& report) {
  if (!report.has_log_rank_p()) return "The log-rank test is undefined on these bags.";
  const double statistic = report.log_rank_statistic();
  const bool halved = report.log_rank_p() > 1.001 * 2 * NormalAbove(std::sqrt(statistic));
  return absl::StrCat("The log-rank test of high against low risk gives chi-squared ",
                      Fixed(statistic), ", and p = ", PValue(report.log_rank_p()),
                      halved ? " for half of that, as the folds train each other." : ".",
                      report.has_covariates_alone() ? absl::StrCat(" ", kLogRankNote) : "");
}

void AddRiskGroups(const Writer& section, const v1::EvaluationReport& report) {
  if (report.risk_groups().empty()) return;
  Writer::Table table = section.AddTable(kDetails, "risk-groups", "The groups");
  for (const v1::RiskGroup& group : report.risk_groups())
    table.Row()
        .Add("group", {group.name()})
        .Add("bags", Whole(group.bags()))
        .Add("events", Whole(group.events()));
  section.Add(kEverywhere, "log-rank").set_paragraph(LogRankText(report));
  section.Add(kDetails).set_note(
      "A bag has a high risk if that is above the median of its model's training bags.");
}

void AddHazardRatios(const Writer& out, const v1::EvaluationReport& report) {
  if (report.hazard_ratios().empty()) return;
  const Writer section = out.Section("Hazard ratios");
  Writer::Table table =
      section.AddTable(kEverywhere, "hazard-ratios", "Cox model of the held-out bags");
  for (const v1::HazardRatio& term : report.hazard_ratios()) {
    const v1::Figure& ratio = term.ratio();
    table.Row().Add("term", {term.name()}).Add("hazard ratio", Number(ratio.value(), Rounded));
    table.Add("95% interval", Range(std::array{ratio.low(), ratio.high()}, Rounded));
    table.Add("p", PValueOf(&ratio)).Add("change", {term.contrast()});
  }
  section.Add(kDetails).set_note(
      "bag_score is the part of the risk that comes from the instances. Each ratio holds the other "
      "terms fixed.");
}

void AddMistakes(const Writer& out, const v1::EvaluationReport& report) {
  // With more, the matrix is too wide for a short display.
  constexpr int kMostClasses = 8;
  const int classes = report.classes_size();
  const bool has_matrix = classes > 0 && report.confusion_size() == classes * classes;
  const Writer section = out.Section("Mistakes");
  section.Add(kPages).set_drawing("mistakes");
  if (!has_matrix) return;
  Writer::Table table = section.AddTable(kTerminal, "confusion", "Confusion matrix", kMostClasses);
  for (int truth = 0; truth < classes; ++truth) {
    table.Row().Add("true \\ predicted", {report.classes(truth)});
    for (int i = 0; i < classes; ++i)
      table.AddAsNamed(report.classes(i), Whole(report.confusion(truth * classes + i)));
  }
}

void AddAnswered(const Writer& out, const v1::EvaluationReport& report) {
  if (report.answered().empty()) return;
  Writer::Table table = out.Section("When doubtful answers are withheld")
                            .AddTable(kDetails, "answered", "Accuracy against the share answered");
  for (const v1::Answered& one : report.answered()) {
    table.Row().Add("answered", {one.rule()}).Add("share", Number(one.share(), Percent));
    table.Add("accuracy", Number(one.accuracy()));
  }
}

}  // namespace

void AddTaskSections(const Writer& out, const v1::EvaluationReport& report) {
  const TaskKind& task = TaskOf(report);
  AddLabels(out, report);
  AddHazardRatios(out, report);
  const Writer section = out.Section(task.drawing_title);
  section.Add(kPages).set_drawing(task.drawing);
  AddRiskGroups(section, report);
  AddMistakes(out, report);
  AddAnswered(out, report);
}

}  // namespace milserve::wording
