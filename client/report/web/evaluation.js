// The evaluation report.

const WRONG_BAGS = 20;
const FIGURES = Object.entries({
  accuracy: "Accuracy",
  balanced_accuracy: "Balanced accuracy",
  auc: "AUC",
  average_precision: "Average precision",
  brier_score: "Brier score",
  calibration_error: "Calibration error",
  sensitivity: "Sensitivity",
  specificity: "Specificity",
  instance_average_precision: "Instance AP",
  top1_hit_rate: "Top-1 hit rate",
}).filter(([key]) => key in data);

function figures() {
  const rows = FIGURES.map(([key, name]) =>
    tableRow([name, fixed(data[key]), data.intervals[key]?.map(fixed).join(" to ") ?? "\u2013"]));
  return section("Figures", table("figures", ["Figure", "Value", "95% interval"], rows));
}

function confusion() {
  const rows = data.confusion.map((counts, i) => {
    const row = tableRow([data.classes[i], ...counts]);
    const total = counts.reduce((a, b) => a + b) || 1;
    counts.forEach((cell, j) => {
      if (cell > 0) row.cells[j + 1].style.background = `rgb(${diverging(((i === j ? -0.6 : 0.6) * cell) / total)})`;
    });
    return row;
  });
  return section("Confusion matrix", table("confusion", ["True \\ predicted", ...data.classes], rows));
}

function curvesFor(index) {
  const pairs = data.predictions.map((one) =>
    ({ probability: one.probabilities[index], positive: one.true_class === index }));
  const counts = countsByThreshold(pairs);
  const prevalence = counts.at(-1).hits / pairs.length;
  const diagonal = [[0, 0], [1, 1]];
  return [
    plot({ id: "roc", title: "ROC", xName: "False positive rate", yName: "True positive rate",
      points: rocPoints(counts), reference: diagonal }),
    plot({ id: "precision-recall", title: "Precision and recall", xName: "Recall", yName: "Precision",
      points: precisionRecallPoints(counts), reference: [[0, prevalence], [1, prevalence]] }),
    plot({ id: "calibration", title: "Calibration", xName: "Predicted probability", yName: "Share that is in the class",
      points: calibrationPoints(pairs), reference: diagonal }),
  ];
}

function curves() {
  const plots = html("div", { class: "row" });
  const draw = () => plots.replaceChildren(...curvesFor(choice.selectedIndex));
  const choice = html("select", { change: draw }, data.classes.map((name) => html("option", {}, name)));
  choice.selectedIndex = data.classes.length === 2 ? 1 : 0;
  draw();
  return section("Curves", html("p", {}, html("label", {}, "Class ", choice, " against the rest")),
    note("They pool all held-out predictions, so their areas can differ a little from the means over folds."), plots);
}

// A bag that is tested in several repeats is listed once, with its worst answer.
function wrongBags() {
  const confidence = (one) => one.probabilities[one.predicted_class];
  const bags = new Map();
  for (const one of data.predictions) {
    const bag = bags.get(one.bag_index) ?? { tested: 0, wrong: 0 };
    bags.set(one.bag_index, bag);
    bag.tested += 1;
    if (one.predicted_class === one.true_class) continue;
    bag.wrong += 1;
    if (!bag.worst || confidence(one) > confidence(bag.worst)) bag.worst = one;
  }
  const rows = [...bags.values()].filter((bag) => bag.worst)
    .sort((a, b) => confidence(b.worst) - confidence(a.worst)).slice(0, WRONG_BAGS)
    .map(({ worst, wrong, tested }) => tableRow([worst.bag_id, data.classes[worst.true_class],
      data.classes[worst.predicted_class], fixed(confidence(worst)), `${wrong} of ${tested}`]));
  return section("Most confidently wrong", rows.length === 0 ? note("No bag was wrong.")
    : table("wrong", ["Bag", "True", "Predicted", "Probability", "Tests wrong"], rows));
}

function folds() {
  const rows = data.folds.map((fold) =>
    tableRow([fold.repeat, fold.fold, fold.bags, ...FIGURES.map(([key]) => fixed(fold[key]))]));
  return section("Folds", table("folds", ["Repeat", "Fold", "Bags", ...FIGURES.map(([, name]) => name)], rows));
}

fill(document.body, {}, [
  html("h1", {}, data.model ? `Test of ${data.model.name}:${data.model.version}` : "Cross-validation"),
  note(count(data.tested_bags, "bag") + (data.tested_groups > 0 ? ` of ${count(data.tested_groups, "group")}` : "") +
    (data.model ? "." : `, tested in ${count(data.folds.length, "fold")}.`) +
    (data.classes.length === 2 ? ` The positive class is ${data.classes[1]}.` : "") + ` Job ${data.job}.`),
  warnings(data.warnings),
  html("div", { class: "row" }, figures(), confusion()),
  curves(),
  wrongBags(),
  data.model ? [] : folds(),
]);
