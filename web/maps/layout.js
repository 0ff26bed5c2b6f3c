// Where a slide's instances lie, as squares of side `tile` with their top left corners at `xs` and
// `ys`. `axes(x, y, steps)` gives the axes of a chart that shows those two ranges.

import { axisBetween, extent } from "../draw/axis.js";
import { rounded } from "../draw/text.js";

// The commonest step between neighbours in a row or a column of the grid. Points that are on no
// grid, such as cells, get half of their usual distance.
function inferTileSize(xs, ys) {
  const exact = new Map();
  const add = (counts, step, times) => counts.set(step, (counts.get(step) ?? 0) + times);
  for (const [along, across] of [[xs, ys], [ys, xs]]) {
    const order = Uint32Array.from(along.keys()).sort((a, b) => across[a] - across[b] || along[a] - along[b]);
    for (let i = 1; i < order.length; i++) {
      const step = across[order[i]] === across[order[i - 1]] ? along[order[i]] - along[order[i - 1]] : 0;
      if (step > 0) add(exact, step, 1);
    }
  }
  const steps = new Map();
  for (const [step, times] of exact) add(steps, rounded(step, 4), times);
  const [commonest, times] = [...steps].reduce((a, b) => (b[1] > a[1] ? b : a), [0, 0]);
  // In a sample of a slide's tiles few are neighbours, but their steps are still multiples of one.
  const least = extent(steps.keys()).low;
  const sampled = steps.size > 2 && least > 1 && [...exact.keys()].every((step) => step % least === 0);
  if (times > xs.length / 10) return commonest;
  return sampled ? least : Math.max(extent(xs).size, extent(ys).size) / Math.sqrt(xs.length) / 2 || 1;
}

function onSlide(instances, { firstRow, rows, tileSize, unit }) {
  const given = [instances.x, instances.y].map((all) => all.subarray(firstRow, firstRow + rows));
  const tile = tileSize || inferTileSize(...given);
  const centred = unit === "pixels, to centres";
  const [xs, ys] = centred ? given.map((all) => all.map((at) => at - tile / 2)) : given;
  const name = (axis) => (unit ? `${axis} (${centred ? "pixels" : unit})` : axis);
  const axes = (x, y, steps) => ({ x: axisBetween(x[0], x[1], steps[0]), y: axisBetween(y[1], y[0], steps[1]), xName: name("x"), yName: name("y") });
  return { xs, ys, tile, gap: 0, largestTile: 120, axes };
}

// In lines like text, of a round length, so that an instance's index is the sum of its two labels.
function inLines({ firstRow, rows }) {
  const columns = rows <= 10 ? rows : 10 * Math.ceil(Math.sqrt(2 * rows) / 10);
  const place = (position) => Float32Array.from({ length: rows }, (_, i) => position(i) - 0.5);
  const axes = (x, y, steps) => ({
    x: { ...axisBetween(x[0], x[1], steps[0], 1), label: (tick) => (rows > columns ? `+${tick}` : firstRow + tick) },
    y: rows > columns ? { ...axisBetween(y[1], y[0], steps[1], 1), label: (tick) => firstRow + tick * columns } : { low: y[1], high: y[0], ticks: [] },
    xName: "Index of the instance",
  });
  return { xs: place((i) => i % columns), ys: place((i) => Math.floor(i / columns)), tile: 1, gap: 0.06, largestTile: 44, axes };
}

// Its `bounds` are the ranges of x and of y that hold all tiles, and the `thumbnail` if there is one.
export function layOut(instances, slide, thumbnail) {
  const layout = instances.placed ? onSlide(instances, slide) : inLines(slide);
  const bounds = [layout.xs, layout.ys].map(extent).map(({ low, high }) => [low, high + layout.tile]);
  if (thumbnail) {
    bounds[0].push(thumbnail.x, thumbnail.x + thumbnail.width);
    bounds[1].push(thumbnail.y, thumbnail.y + thumbnail.height);
  }
  return { ...layout, bounds: bounds.map((ends) => [Math.min(...ends), Math.max(...ends)]) };
}
