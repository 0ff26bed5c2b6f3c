// The parts of the evaluation report for the time to an event. They show the first repeat.

const kaplanMeierPoints = ({ times, survival }) =>
  [[0, 1], ...times.flatMap((time, i) => [[time, survival[i - 1] ?? 1], [time, survival[i]]])];

function kaplanMeier() {
  const bags = data.predictions.filter((one) => one.repeat === data.predictions[0].repeat);
  const axis = axisOver([0, ...bags.map((one) => one.truth[0])]);
  const chart = new Chart({ x: axis, left: 90, width: 560, height: 320 });
  const rowAt = (row) => chart.bottom + 62 + 18 * row;
  const groups = data.risk_groups.flatMap((group, row) => {
    const high = group.name === "high risk";
    const style = `fill: ${COLOURS[Number(high)]}`;
    const atRisk = (time) => bags.filter((one) => one.high_risk === high && one.truth[0] >= time).length;
    return [chart.curve(kaplanMeierPoints(group), COLOURS[Number(high)]),
      chart.text(0, rowAt(row + 1), group.name, { "text-anchor": "start", style }),
      svg("g", { class: "at-risk" },
        axis.ticks.map((time) => chart.text(chart.at([time, 0])[0], rowAt(row + 1), atRisk(time), { style })))];
  });
  return chart.draw({ id: "kaplan-meier", title: "Kaplan-Meier curves", xName: data.outcome[0],
    yName: "Share without an event", below: 66 }, groups, chart.text(0, rowAt(0), "Bags at risk", { "text-anchor": "start" }));
}

function survivalParts() {
  const test = "log_rank_p" in data
    ? `Log-rank test: chi-squared ${fixed(data.log_rank_statistic)}, p = ${Number(data.log_rank_p.toPrecision(2)).toExponential()}.`
    : "The log-rank test is undefined on these bags.";
  const rows = data.risk_groups.map((group) => tableRow([group.name, group.bags, group.events]));
  return [section("Risk groups", note("A bag has a high risk if that is above the median of its model's training bags."),
    html("div", { class: "row" }, kaplanMeier(),
      html("div", {}, table("risk-groups", ["Group", "Bags", "Events"], rows), html("p", { id: "log-rank" }, test))))];
}
