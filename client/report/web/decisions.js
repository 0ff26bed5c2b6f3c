// The parts of the evaluation report for classes and for several labels.

function confusion() {
  const rows = data.confusion.map((counts, i) => {
    const row = tableRow([data.classes[i], ...counts]);
    const total = counts.reduce((a, b) => a + b) || 1;
    counts.forEach((cell, j) => {
      if (cell > 0) row.cells[j + 1].style.background = `rgb(${diverging(((i === j ? -0.6 : 0.6) * cell) / total)})`;
    });
    return row;
  });
  return section("Confusion matrix", table("confusion", ["True \\ predicted", ...data.classes], rows),
    "threshold" in data ? note(`A bag is positive from a probability of ${fixed(data.threshold)}: ${data.threshold_method}.`) : []);
}

function labelFigures() {
  const keys = Object.keys(data.figure_names).filter((key) => data.classes.some((name) => key in data.targets[name]));
  const rows = data.classes.map((name) => {
    const target = data.targets[name];
    const cell = (key) => fixed(target[key]) +
      (key === "auc" && data.target_intervals[name][key] ? ` (${intervalText(key, data.target_intervals[name])})` : "");
    return tableRow([name, target.bags, target.positives, fixed(target.threshold), ...keys.map(cell)]);
  });
  return section("Each label", note("A bag has a label from its threshold up. Bags whose label is unknown do not count."),
    table("labels", ["Label", "Bags", "With it", "Threshold", ...keys.map(figureName)], rows));
}

// `truthOf(prediction, index)` is true, false, or null where it is unknown.
function curves(noun, first, truthOf) {
  const plots = html("div", { class: "row" });
  const draw = () => {
    const index = choice.selectedIndex;
    const pairs = data.predictions.map((one) => ({ probability: one.probabilities[index], positive: truthOf(one, index) }));
    plots.replaceChildren(...curvesOf(pairs.filter((pair) => pair.positive !== null)));
  };
  const choice = html("select", { change: draw }, data.classes.map((name) => html("option", {}, name)));
  choice.selectedIndex = first;
  draw();
  return section("Curves", html("p", {}, html("label", {}, `${noun} `, choice)),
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

const classesParts = () => [confusion(),
  curves("Against the rest, class", data.classes.length === 2 ? 1 : 0, (one, index) => one.true_class === index), wrongBags()];

const labelsParts = () => [labelFigures(),
  curves("Label", 0, (one, index) => (one.truth[index] === null ? null : one.truth[index] === 1))];
