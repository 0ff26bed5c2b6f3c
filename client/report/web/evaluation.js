// The evaluation report: what every task has, around the parts of its own.

const WRONG_BAGS = 20;
const FIGURES = Object.keys(data.figure_names).filter((key) => key in data);
const TASKS = {
  classes: { parts: classesParts, about: () => ("positive_class" in data ? ` The positive class is ${data.positive_class}.` : "") },
  multilabel: { parts: labelsParts, about: () => ` There are ${count(data.classes.length, "label")}.` },
  regression: { parts: regressionParts, about: () => ` The outcome is ${data.outcome[0]}.` },
  survival: { parts: survivalParts, about: () => ` ${count(data.tested_events, "event")}, taken from ${data.event_meaning}.` },
};

const figureName = (key) => data.figure_names[key].replace(/^./, (first) => first.toUpperCase());
const figureText = (key, value) => (data.figures_with_unit.includes(key) ? measured(value) : fixed(value));
const intervalText = (key, intervals) => intervals[key]?.map((end) => figureText(key, end)).join(" to ") ?? "\u2013";

function figures() {
  const others = Object.entries({ baseline: "Baseline", covariates_alone: "Covariates alone", pooled: "Pooled" })
    .filter(([key]) => key in data);
  const rows = FIGURES.map((key) => tableRow([figureName(key), figureText(key, data[key]), intervalText(key, data.intervals),
    ...others.map(([other]) => figureText(key, data[other][key]))]));
  return section("Figures", data.verdicts.map((text) => html("p", { class: "verdict" }, text)),
    table("figures", ["Figure", "Value", "95% interval", ...others.map(([, name]) => name)], rows),
    "pooled" in data ? note(data.pooled_note) : []);
}

function folds() {
  const rows = data.folds.map((fold) =>
    tableRow([fold.repeat, fold.fold, fold.bags, ...FIGURES.map((key) => figureText(key, fold[key]))]));
  return section("Folds", table("folds", ["Repeat", "Fold", "Bags", ...FIGURES.map(figureName)], rows));
}

fill(document.body, {}, [
  html("h1", {}, data.model ? `Test of ${data.model.name}:${data.model.version}` : "Cross-validation"),
  note(count(data.tested_bags, "bag") + (data.tested_groups > 0 ? ` of ${count(data.tested_groups, "group")}` : "") +
    (data.model ? "." : `, tested in ${count(data.folds.length, "fold")}.`) + TASKS[data.task].about() + ` Job ${data.job}.`),
  warnings(data.warnings),
  figures(),
  TASKS[data.task].parts(),
  data.model ? [] : folds(),
]);
