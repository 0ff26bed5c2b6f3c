// A figure with a named row for each item: a bar, or a dot with its interval.

import { axisOver } from "./axis.js";
import { Chart } from "./chart.js";
import { BLUE } from "./colour.js";
import { figure } from "./figure.js";
import { count, measured, whole } from "./text.js";

const MOST_ROWS = 40;

// `items` are { name, value, low, high, colour }, of which the last three may be absent. The axis
// takes in `reference`, where a dashed line is drawn, and all of `reach`. Bars start at 0.
export function rowChart({ items, noun, xName, bars = false, reference, reach = [], legend, format = measured, width = 520, ...rest }) {
  const drawn = items.slice(0, MOST_ROWS);
  const hasIntervals = items.some(({ low }) => low !== undefined);
  const draw = (room) => {
    const x = axisOver([...drawn.flatMap(({ value, low, high }) => [value, low, high]), reference, ...reach, bars ? 0 : undefined]
      .filter(Number.isFinite), 5);
    const y = { low: drawn.length - 0.4, high: -0.6, ticks: [...drawn.keys()], label: (i) => drawn[i].name };
    const chart = new Chart({ width: room, plotHeight: 22 * drawn.length + 6, x, y, xName });
    const marks = drawn.map(({ name, value, low, high, colour = BLUE }, i) => {
      chart.read([value, i], () => `${name}: ${format(value)}${low === undefined ? "" : ` (${format(low)} to ${format(high)})`}`);
      if (bars) return chart.line([[0, i], [value, i]], { class: "bar", stroke: colour, "stroke-width": 13 });
      return [low !== undefined && chart.line([[low, i], [high, i]], { stroke: colour, "stroke-width": 2 }),
        chart.dot([value, i], 4, { fill: colour })];
    });
    const line = reference !== undefined && chart.reference([[reference, y.low], [reference, y.high]]);
    return chart.finish([chart.grid(), line, marks], { legend });
  };
  const rows = () => [[noun, xName, "low", "high"], ...items.map(({ name, value, low, high }) => [name, value, low, high])]
    .map((cells) => cells.slice(0, hasIntervals ? 4 : 2));
  const cut = items.length > drawn.length && `The first ${whole(drawn.length)} of ${count(items.length, "row")} are drawn; the CSV has all.`;
  return figure({ ...rest, caption: [rest.caption, cut].filter(Boolean).join(" "), width, draw, rows });
}
