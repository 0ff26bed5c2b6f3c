// The parts of the evaluation report for a measurement. They show the first repeat.

// More would hide each other and slow the page.
const MOST_DOTS = 5000;

function predictedAgainstTrue(bags) {
  const name = data.outcome[0];
  const axis = axisOver(bags.flatMap((one) => [one.truth[0], one.value]));
  const chart = new Chart({ x: axis, y: axis, left: 80, width: 420, height: 420 });
  const stride = Math.ceil(bags.length / MOST_DOTS);
  const dots = bags.filter((_, i) => i % stride === 0).map((one) => {
    const inside = one.interval[0] <= one.truth[0] && one.truth[0] <= one.interval[1];
    return chart.dot([one.truth[0], one.value], 3, `${one.bag_id}: true ${measured(one.truth[0])}, predicted ${measured(one.value)}`,
      { fill: COLOURS[inside ? 0 : 1], "fill-opacity": 0.6 });
  });
  return section("Predicted against true",
    note(`${stride > 1 ? `One bag in ${stride} is drawn. ` : ""}Orange bags lie outside their 90% interval.`),
    chart.draw({ id: "scatter", title: name, xName: "True", yName: "Predicted" },
      chart.reference([[axis.low, axis.low], [axis.high, axis.high]]), dots));
}

function largestErrors(bags) {
  const error = (one) => Math.abs(one.value - one.truth[0]);
  const rows = [...bags].sort((a, b) => error(b) - error(a)).slice(0, WRONG_BAGS).map((one) =>
    tableRow([one.bag_id, measured(one.truth[0]), measured(one.value), one.interval.map(measured).join(" to ")]));
  return section("Largest errors", table("wrong", ["Bag", "True", "Predicted", "90% interval"], rows));
}

function regressionParts() {
  const bags = data.predictions.filter((one) => one.repeat === data.predictions[0].repeat);
  return [html("div", { class: "row" }, predictedAgainstTrue(bags), largestErrors(bags))];
}
