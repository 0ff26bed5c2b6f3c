// The curves of the two risk groups, in the first repeat.

import { axisOver } from "../draw/axis.js";
import { Chart, LINE, text, widthOf } from "../draw/chart.js";
import { BLUE, INK, ORANGE } from "../draw/colour.js";
import { svg } from "../draw/dom.js";
import { figure } from "../draw/figure.js";
import { count, fixed, pValue, rounded } from "../draw/text.js";

export const stepsOf = (times, survival) =>
  [[0, 1], ...Array.from(times).flatMap((time, i) => [[time, survival[i - 1] ?? 1], [time, survival[i]]])];

// A short upright stroke for each bag that left observation without an event.
function censorMarks(chart, { times, survival, bags, colour }) {
  const censored = [...new Set(bags.filter(({ truth }) => !truth[1]).map(({ truth }) => truth[0]))].sort((a, b) => a - b);
  let passed = 0;
  const strokes = censored.map((time) => {
    while (times[passed] <= time) passed++;
    return `M${chart.at([time, survival[passed - 1] ?? 1])}m0 -3.5v7`;
  });
  return svg("path", { class: "censored", d: strokes.join(""), stroke: colour });
}

export function kaplanMeier({ report: { riskGroups, logRankP, covariatesAlone }, task: { names: [name] }, firstRepeat }) {
  const groups = riskGroups.map((group) => {
    const high = group.name === "high risk";
    return { times: [], survival: [], ...group, colour: high ? ORANGE : BLUE, bags: firstRepeat.filter(({ highRisk = false }) => highRisk === high) };
  });
  const legend = [
    ...groups.map((group) => ({ name: `${group.name}: ${count(group.bags.length, "bag")}, ${count(group.events, "event")}`, key: "line", colour: group.colour })),
    { name: "censored", key: "tick", colour: INK },
    ...(logRankP === undefined ? [] : [{ name: `Log-rank test${covariatesAlone ? ", covariates included" : ""}: ${pValue(logRankP)}` }]),
  ];
  const yName = "Share without an event";
  const draw = (width) => {
    const x = axisOver([0, ...firstRepeat.map(({ truth }) => truth[0])], width < 450 ? 4 : 7);
    const left = Math.ceil(widthOf("high risk") + widthOf(String(firstRepeat.length)) / 2) + 10;
    const chart = new Chart({ width, left, plotHeight: Math.round(0.55 * width), x, xName: name, yName });
    const parts = groups.map((group, i) => {
      const { times, survival, atRisk, bags, colour: fill } = group;
      times.forEach((time, j) => chart.read([time, survival[j]],
        () => `${group.name}, at ${rounded(time, 6)}: ${fixed(survival[j])} without an event, ${count(atRisk[j], "bag")} at risk`));
      const y = chart.foot + 12 + LINE * (i + 1);
      const remaining = (time) => text(chart.at([time, 0])[0], y, bags.filter(({ truth }) => truth[0] >= time).length);
      return [chart.curve(stepsOf(times, survival), fill), censorMarks(chart, group),
        text(0, y, group.name, { anchor: "start", fill }), svg("g", { class: "at-risk", fill }, x.ticks.map(remaining))];
    });
    const heading = text(0, chart.foot + 12, "Bags at risk", { anchor: "start", "font-weight": "bold" });
    return chart.finish([chart.grid(), parts, heading], { legend, below: LINE * (groups.length + 1) + 8 });
  };
  const rows = () => [["Group", name, yName, "At risk"],
    ...groups.flatMap((group) => group.times.map((time, i) => [group.name, time, group.survival[i], Number(group.atRisk[i])]))];
  return figure({ id: "kaplan-meier", title: "Kaplan-Meier curves", width: 620, draw, rows });
}
