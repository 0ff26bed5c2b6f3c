#include <algorithm>

#include "core/wording/names.h"
#include "core/wording/sections.h"

namespace milserve::wording {
namespace {

using Report = v1::EvaluationReport;

std::string FiguresTitle(const Report& report, const FigureKind& kind) {
  if (kind.field != v1::Figures::kIntegratedBrierScoreFieldNumber || report.brier_span_size() != 2)
    return kind.title;
  return absl::StrCat(kind.title, ", from ", Rounded(report.brier_span(0)), " to ",
                      Rounded(report.brier_span(1)));
}

void AddFiguresTable(const Writer& out, const Report& report) {
  std::vector kinds = KindsIn(report.outcome().task(), {&report.figures(), &report.pooled()});
  const int brief =
      std::ranges::stable_partition(kinds, &FigureKind::brief).begin() - kinds.begin();
  // A figure that no fold defines, as where each site has one class, may still be defined pooled.
  const bool only_pooled = std::ranges::any_of(
      kinds, [&](const FigureKind* kind) { return kind->In(report.figures()) == nullptr; });
  Writer::Table table = out.AddTable(kEverywhere, "figures", "On held-out bags", brief);
  for (const FigureKind* kind : kinds) {
    const auto value = [&](const v1::Figures& figures) {
      return ValueOf(*kind, kind->In(figures));
    };
    table.Row().Add("figure", {out.Name(FiguresTitle(report, *kind))});
    table.AddFigure("value", *kind, kind->In(report.figures()));
    if (report.has_baseline()) table.Add("baseline", value(report.baseline()));
    if (report.has_covariates_alone())
      table.Add("covariates alone", value(report.covariates_alone()));
    if (report.has_pooled() && report.folds_size() > 1) table.Add("pooled", value(report.pooled()));
    if (only_pooled) table.Add("pooled 95% interval", RangeOf(*kind, kind->In(report.pooled())));
  }
}

std::string ShortcutName(const v1::Shortcut& shortcut) {
  return shortcut.name() == "bag_size" ? "the bag's size" : "'" + shortcut.name() + "'";
}

void AddMainChart(const Writer& out, const Report& report) {
  // More are left to their table.
  constexpr int kMostFolds = 10;
  const FigureKind& main = TaskOf(report).main();
  if (main.In(report.figures()) == nullptr) return;
  v1::Chart& chart = out.AddChart("main-figure", out.Name(main.title), "Of", out.Name(main.title));
  ShowChance(chart, TaskOf(report));
  AddKey(chart, "the model, with its 95% interval");
  AddItem(chart, "Model", main, main.In(report.figures()));
  for (const v1::Shortcut& one : report.shortcuts())
    AddItem(chart, "Model, " + ShortcutName(one) + " apart", main, main.In(one.held_out()));
  AddItem(chart, "Baseline", main, main.In(report.baseline()), v1::Chart::TONE_REFERENCE);
  AddItem(chart, "Covariates alone", main, main.In(report.covariates_alone()),
          v1::Chart::TONE_REFERENCE);
  for (const v1::Shortcut& one : report.shortcuts())
    AddItem(chart, out.Name(ShortcutName(one)) + " alone", main, main.In(one.alone()),
            v1::Chart::TONE_REFERENCE);
  if (report.folds_size() < 2 || report.folds_size() > kMostFolds) return;
  const bool repeated = report.folds().rbegin()->repeat() > 1;
  for (const v1::FoldReport& fold : report.folds()) {
    AddItem(chart,
            absl::StrCat("Fold ", fold.fold(),
                         repeated ? absl::StrCat(" of repeat ", fold.repeat()) : ""),
            main, main.In(fold.figures()), v1::Chart::TONE_FAINT);
  }
}

void AddSubgroupTable(const Writer& out, v1::Reach reach, const Report& report,
                      std::span<const FigureKind* const> kinds) {
  // With more, their counts would crowd out the figures.
  constexpr int kMostClasses = 8;
  const std::string& column = report.subgroup_column();
  Writer::Table table =
      out.AddTable(reach, "subgroups", absl::StrCat("Bags and ", kinds[0]->title, " by ", column));
  for (const v1::Subgroup& one : report.subgroups()) {
    table.Row().AddAsNamed(column, {one.value()}).Add("bags", Whole(one.bags()));
    if (report.groups() > 0) table.Add("groups", Whole(one.groups()));
    if (report.events() > 0) table.Add("events", Whole(one.events()));
    for (int i = 0; report.classes_size() <= kMostClasses && i < report.classes_size(); ++i)
      table.AddAsNamed(report.classes(i), Whole(i < one.class_bags_size() ? one.class_bags(i) : 0));
    for (const FigureKind* kind : kinds)
      table.AddFigure(kind->title, *kind, kind->In(one.figures()));
  }
}

void AddSubgroupChart(const Writer& out, const Report& report, const FigureKind& kind) {
  const std::string& column = report.subgroup_column();
  v1::Chart& chart = out.AddChart("subgroup-chart", out.Name(kind.title) + " by " + column, column,
                                  out.Name(kind.title));
  if (&kind == &TaskOf(report).main()) ShowChance(chart, TaskOf(report));
  AddKey(chart, "with its 95% interval; bags in brackets");
  AddItem(chart, absl::StrCat("All (", report.bags(), ")"), kind, kind.In(report.pooled()),
          v1::Chart::TONE_REFERENCE);
  std::vector largest_first(report.subgroups().pointer_begin(), report.subgroups().pointer_end());
  std::ranges::stable_sort(largest_first, std::greater(), &v1::Subgroup::bags);
  constexpr uint64_t kFewBags = 10;
  bool any_small = false;
  for (const v1::Subgroup* one : largest_first) {
    const v1::Figure* figure = kind.In(one->figures());
    const bool small = figure != nullptr && (one->bags() < kFewBags || !figure->has_low());
    any_small = any_small || small;
    AddItem(chart, absl::StrCat(one->value(), " (", one->bags(), ")"), kind, figure,
            small ? v1::Chart::TONE_FAINT : v1::Chart::TONE_PLAIN);
  }
  if (any_small) AddKey(chart, "too few to judge; an arrow if off the axis", v1::Chart::TONE_FAINT);
  if (chart.items_size() <= report.subgroups_size())
    chart.set_caption(
        "A value is left out where the figure is undefined, as with bags of one class.");
}

}  // namespace

std::vector<const FigureKind*> KindsIn(v1::Task task, const std::vector<const v1::Figures*>& all) {
  std::vector<const FigureKind*> kinds;
  for (const FigureKind& kind : FigureKinds()) {
    if (std::ranges::none_of(all, [&](const v1::Figures* one) { return kind.In(*one) != nullptr; }))
      continue;
    kinds.insert(kind.field == TaskOf(task).main_field ? kinds.begin() : kinds.end(), &kind);
  }
  return kinds;
}

void AddVerdicts(const Writer& out, const Report& report) {
  const FigureKind& main = TaskOf(report).main();
  const bool pooled = main.In(report.figures()) == nullptr;
  if (const v1::Figure* figure = main.In(pooled ? report.pooled() : report.figures())) {
    std::string text = absl::StrCat(pooled ? "The pooled " : "The ", main.title, " is ",
                                    main.Text(figure->value()));
    if (figure->has_low())
      absl::StrAppend(&text, " (95% interval ", main.IntervalText(*figure), ")");
    if (std::ranges::any_of(report.shortcuts(), &v1::Shortcut::confounded)) {
      text += ", but it may be too good";
    } else if (figure->has_high() && figure->high() < TaskOf(report).chance) {
      text += ", which is below chance";
    } else if (report.has_chance_p_value()) {
      const double p = report.chance_p_value();
      absl::StrAppend(&text,
                      ShownAboveChance(TaskOf(report), *figure, p) ? ", which is above chance"
                      : p < kSignificant
                          ? ". That includes chance, though a rank test speaks against it"
                          : ", which is no better than chance, as far as these bags can tell",
                      " (p = ", PValue(p), ")");
    }
    out.Add(kEverywhere, "headline").set_verdict(text + ".");
  }
  for (const std::string& verdict : report.verdicts()) out.Add(kEverywhere).set_verdict(verdict);
}

void AddFigures(const Writer& out, const Report& report) {
  const Writer section = out.Section("Figures");
  AddFiguresTable(section, report);
  AddMainChart(section, report);
  if (report.folds_size() > 1 && report.has_pooled()) section.Add(kDetails).set_note(kPooledNote);
  if (report.has_baseline())
    section.Add(kPages).set_note(
        "The baseline is a linear model on the bags' means, trained beside the model.");
}

void AddShortcuts(const Writer& out, const Report& report) {
  if (report.shortcuts().empty()) return;
  const FigureKind& main = TaskOf(report).main();
  const Writer section = out.Section("Shortcuts");
  section.Add(kPages).set_note(
      "What can be reached without looking at the instances. A model may have learned no more than "
      "that.");
  const bool confounded = std::ranges::any_of(report.shortcuts(), &v1::Shortcut::confounded);
  Writer::Table table = section.AddTable(kEverywhere, "shortcuts", "From one fact alone");
  for (const v1::Shortcut& one : report.shortcuts()) {
    table.Row()
        .Add("shortcut", {ShortcutName(one) + " alone"})
        .AddFigure(main.title, main, main.In(one.alone()));
    if (confounded) table.AddFigure("the model, with it held out", main, main.In(one.held_out()));
  }
}

void AddAddedValue(const Writer& out, const Report& report) {
  const std::vector kinds = KindsIn(report.outcome().task(), {&report.added_value()});
  if (kinds.empty()) return;
  const Writer section = out.Section("What the bags add to the covariates");
  Writer::Table table =
      section.AddTable(kEverywhere, "added-value", "The model less the covariates alone", 1);
  for (const FigureKind* kind : kinds) {
    const v1::Figure* added = kind->In(report.added_value());
    table.Row().Add("figure", {out.Name(kind->title)}).AddFigure("added by the bags", *kind, added);
    table.Add("p", PValueOf(added));
  }
  section.Add(kDetails).set_note(
      "Both were tested on the same bags. A p-value is 1 where the bags do not improve the "
      "figure.");
}

void AddSubgroups(const Writer& out, const Report& report) {
  std::vector all = {&report.pooled()};
  for (const v1::Subgroup& one : report.subgroups()) all.push_back(&one.figures());
  std::vector kinds = KindsIn(report.outcome().task(), all);
  if (report.subgroups().empty() || kinds.empty()) return;
  const Writer section = out.Section("By " + report.subgroup_column());
  v1::Choice& choice = section.AddChoice(kPages, "subgroup-figure", "Figure");
  for (const FigureKind* kind : kinds) {
    const Writer option = section.Option(choice, out.Name(kind->title));
    AddSubgroupChart(option, report, *kind);
    AddSubgroupTable(option, kPages, report, {&kind, 1});
  }
  std::ranges::stable_partition(kinds, &FigureKind::brief);
  AddSubgroupTable(section, kTerminal, report,
                   std::span(kinds).first(std::min<size_t>(kinds.size(), 2)));
  section.Add(kDetails).set_note(
      "A subgroup's figures take all its held-out predictions at once. With fewer than five groups "
      "it has no intervals.");
}

void AddLearningCurve(const Writer& out, const Report& report) {
  if (report.learning_curve().empty()) return;
  const FigureKind& main = TaskOf(report).main();
  const std::string unit = report.groups() > 0 ? "training groups" : "training bags";
  const Writer section = out.Section("Would more data help?");
  v1::Chart& chart =
      section.AddChart("learning-curve", "Learning curve", out.Name(unit), out.Name(main.title));
  chart.set_shape(v1::Chart::SHAPE_CURVE);
  ShowChance(chart, TaskOf(report));
  AddKey(chart, "on the same test folds, with its 95% interval");
  Writer::Table table = section.AddTable(kEverywhere, "learning-points", "Its points");
  for (const v1::LearningPoint& point : report.learning_curve()) {
    const v1::Figure* figure = main.In(point.figures());
    table.Row().Add(unit, Whole(point.groups())).AddFigure(main.title, main, figure);
    AddItem(chart, absl::StrCat(point.groups()), main, figure);
    if (figure != nullptr) chart.mutable_items()->rbegin()->set_position(point.groups());
  }
  const v1::Figure* gain = main.In(report.learning_gain());
  if (gain == nullptr || !gain->has_low()) return;
  // A gain in the main figure that few would work for.
  constexpr double kSlightGain = 0.02;
  section.Add(kEverywhere, "learning-gain")
      .set_paragraph(absl::StrCat("The second half of the ", unit, " added ", main.FullText(*gain),
                                  " to the ", main.title, ", so ",
                                  gain->low() > 0 ? "more would probably help."
                                  : gain->high() < kSlightGain
                                      ? "more would probably add little."
                                      : "it is open whether more would help."));
}

void AddFolds(const Writer& out, const Report& report) {
  if (report.folds_size() < 2) return;
  std::vector<const v1::Figures*> all;
  all.reserve(report.folds_size());
  for (const v1::FoldReport& fold : report.folds()) all.push_back(&fold.figures());
  const std::vector kinds = KindsIn(report.outcome().task(), all);
  Writer::Table table = out.Section("Folds").AddTable(kPages, "folds", "Figures of each fold");
  for (const v1::FoldReport& fold : report.folds()) {
    table.Row()
        .Add("repeat", Whole(fold.repeat()))
        .Add("fold", {fold.fold()})
        .Add("bags", Whole(fold.bags()));
    for (const FigureKind* kind : kinds)
      table.Add(kind->title, ValueOf(*kind, kind->In(fold.figures())));
  }
}

}  // namespace milserve::wording
