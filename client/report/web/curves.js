// ROC, precision-recall and calibration curves from pairs of { probability, positive }.

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The true and false positives at each distinct threshold, from the highest down.
function countsByThreshold(pairs) {
  const sorted = [...pairs].sort((a, b) => b.probability - a.probability);
  const counts = [];
  let hits = 0;
  sorted.forEach((pair, i) => {
    hits += pair.positive ? 1 : 0;
    if (sorted[i + 1]?.probability !== pair.probability) counts.push({ hits, alarms: i + 1 - hits });
  });
  return counts;
}

function rocPoints(counts) {
  const all = counts.at(-1);
  if (all.hits === 0 || all.alarms === 0) return [];
  return [[0, 0], ...counts.map(({ hits, alarms }) => [alarms / all.alarms, hits / all.hits])];
}

// In steps, since a line between two thresholds would promise a precision that neither has.
function precisionRecallPoints(counts) {
  const positives = counts.at(-1).hits;
  if (positives === 0) return [];
  return counts.flatMap(({ hits, alarms }, i) =>
    [counts[i - 1]?.hits ?? 0, hits].map((found) => [found / positives, hits / (hits + alarms)]));
}

// For each of ten equal bins that is not empty: mean probability, share of positives and size.
function calibrationPoints(pairs) {
  const bins = Array.from({ length: 10 }, () => ({ size: 0, probability: 0, positives: 0 }));
  for (const pair of pairs) {
    const bin = bins[Math.min(9, Math.floor(pair.probability * 10))];
    bin.size += 1;
    bin.probability += pair.probability;
    bin.positives += pair.positive ? 1 : 0;
  }
  return bins.filter((bin) => bin.size > 0).map((bin) => [bin.probability / bin.size, bin.positives / bin.size, bin.size]);
}

// A unit square with `points` joined and a dashed `reference` line. A point with a size gets a dot.
function plot({ id, title, xName, yName, points, reference }) {
  if (points.length === 0) return html("div", { id }, html("h3", {}, title), note("Undefined on these bags."));
  const [left, top, side] = [50, 12, 280];
  const at = ([x, y]) => [left + x * side, top + (1 - y) * side].map((value) => Number(value.toFixed(1)));
  const line = (through, attributes) =>
    svg("polyline", { points: through.map(at).join(" "), fill: "none", ...attributes });
  const text = (x, y, content, attributes = {}) => svg("text", { x, y, "text-anchor": "middle", ...attributes }, content);
  const grid = [0, 0.2, 0.4, 0.6, 0.8, 1].flatMap((tick) => [
    line([[tick, 0], [tick, 1]], { stroke: "#e4e7eb" }),
    line([[0, tick], [1, tick]], { stroke: "#e4e7eb" }),
    text(left + tick * side, top + side + 17, String(tick)),
    text(left - 8, top + (1 - tick) * side + 4, String(tick), { "text-anchor": "end" }),
  ]);
  const dotted = points.filter((point) => point.length === 3);
  const largest = Math.max(...dotted.map((point) => point[2]));
  const dots = dotted.map((point) => {
    const [cx, cy] = at(point);
    return svg("circle", { cx, cy, r: 2.5 + 6 * Math.sqrt(point[2] / largest), fill: "#2166ac" },
      svg("title", {}, count(point[2], "prediction")));
  });
  return html("div", { id }, html("h3", {}, title),
    svg("svg", { width: left + side + 14, height: top + side + 44, role: "img", "aria-label": title }, grid,
      line(reference, { stroke: "#8a929c", "stroke-dasharray": "5 4" }),
      line(points, { class: "curve", stroke: "#2166ac", "stroke-width": 2 }), dots,
      text(left + side / 2, top + side + 37, xName),
      text(-top - side / 2, 13, yName, { transform: "rotate(-90)" })));
}
