// The ways to colour a heat map. Each has `values` for the rows of the bag, `colourOf(value)`, the
// value `framedAbove` which the best are framed, and `legend(left, top, width)`, of `height` pixels.

import { LINE, legendOf, text, widthOf } from "../draw/chart.js";
import { GREY, INK, ORANGE, diverging, shareOf } from "../draw/colour.js";
import { svg } from "../draw/dom.js";
import { signed } from "../draw/text.js";

const BAR_WIDTH = 340;
let gradients = 0;

function colourBar({ name, scale, ends, cutOff }, left, top, room) {
  const width = Math.min(BAR_WIDTH, room);
  const id = `gradient-${gradients++}`;
  const stops = [-1, 0, 1].map((share) => svg("stop", { offset: (share + 1) / 2, "stop-color": `rgb(${diverging(share)})` }));
  const marker = () => {
    const [at, words] = [(width * (1 + shareOf(cutOff, scale))) / 2, `flagged above ${signed(cutOff)}`];
    const half = widthOf(words) / 2;
    return svg("g", { class: "cut-off" }, svg("path", { d: `M${at} 31v20`, stroke: INK, "stroke-width": 2 }),
      text(Math.max(half, Math.min(width - half, at)), 27, words));
  };
  const barTop = cutOff === undefined ? 20 : 35;
  return svg("g", { class: "legend colour-bar", transform: `translate(${left} ${top})` }, svg("linearGradient", { id }, stops),
    text(0, 11, name, { anchor: "start", room, "font-weight": "bold" }),
    svg("rect", { y: barTop, width, height: 12, fill: `url(#${id})`, stroke: GREY, "stroke-width": 0.5 }),
    cutOff !== undefined && marker(),
    text(0, barTop + 28, `\u2264 ${signed(scale.low)}`, { anchor: "start" }), text(width / 2, barTop + 28, 0),
    text(width, barTop + 28, `\u2265 ${signed(scale.high)}`, { anchor: "end" }),
    text(0, barTop + 43, ends[0], { anchor: "start", fill: GREY }),
    text(width, barTop + 43, ends[1], { anchor: "end", fill: GREY, room: width - widthOf(ends[0]) - 12 }));
}

// `bar` has the `name`, `scale` and `ends` of the colour bar, and perhaps a `cutOff` to mark on it.
export const byValue = (values, bar) => ({
  values,
  colourOf: (value) => [...diverging(shareOf(value, bar.scale)), 255],
  framedAbove: Math.max(0, bar.cutOff ?? 0),
  legend: (left, top, width) => colourBar(bar, left, top, width),
  height: bar.cutOff === undefined ? 68 : 83,
});

// Over a picture, the tiles without a flag are clear.
export function byFlag(scores, cutOff, overPicture) {
  const entries = [{ name: `flagged: a score above ${signed(cutOff)}`, key: "box", colour: ORANGE },
    { name: "not flagged", key: "box", colour: `rgb(${diverging(0)})` }].slice(0, overPicture ? 1 : 2);
  return {
    values: scores,
    colourOf: (score) => (score > cutOff ? [...diverging(1), 255] : [...diverging(0), overPicture ? 0 : 255]),
    framedAbove: cutOff,
    legend: (left, top, width) => legendOf(entries, left, top, width),
    height: LINE * entries.length,
  };
}
