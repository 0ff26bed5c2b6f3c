// An axis runs from `low` to `high`, and has `ticks`, which `label(tick)` may name.

import { rounded } from "./text.js";

export const UNIT_AXIS = { low: 0, high: 1, ticks: [0, 0.2, 0.4, 0.6, 0.8, 1] };

export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return { low, high, size: high - low };
}

function roundStep(rough) {
  return [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((step) => step >= rough);
}

const multiples = (first, last, step) => Array.from({ length: last - first + 1 }, (_, i) => rounded((first + i) * step, 12));

// Holds all `values` between round ends.
export function axisOver(values, steps = 6) {
  const { low, high, size } = extent(values);
  const step = roundStep((size || Math.abs(low) || 1) / steps);
  const first = Math.floor(low / step + 1e-9);
  const ticks = multiples(first, Math.max(first + 1, Math.ceil(high / step - 1e-9)), step);
  return { low: ticks[0], high: ticks.at(-1), ticks };
}

// Has exactly these ends, in either order, and round ticks between them.
export function axisBetween(low, high, steps = 6, leastStep = 0) {
  const step = Math.max(leastStep, roundStep(Math.abs(high - low) / steps));
  return { low, high, ticks: multiples(Math.ceil(Math.min(low, high) / step), Math.floor(Math.max(low, high) / step), step) };
}
