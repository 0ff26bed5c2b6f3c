// ROC, precision-recall and calibration curves from pairs of { probability, positive }.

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
function plot({ points, reference, ...names }) {
  if (points.length === 0) return html("div", { id: names.id }, html("h3", {}, names.title), note("Undefined on these bags."));
  const chart = new Chart();
  const dotted = points.filter((point) => point.length === 3);
  const largest = Math.max(...dotted.map((point) => point[2]));
  return chart.draw(names, chart.reference(reference), chart.curve(points),
    dotted.map((point) => chart.dot(point, 2.5 + 6 * Math.sqrt(point[2] / largest), count(point[2], "prediction"))));
}

function curvesOf(pairs) {
  if (pairs.length === 0) return [note("It is unknown for every bag.")];
  const counts = countsByThreshold(pairs);
  const prevalence = counts.at(-1).hits / pairs.length;
  const diagonal = [[0, 0], [1, 1]];
  return [
    plot({ id: "roc", title: "ROC", xName: "False positive rate", yName: "True positive rate",
      points: rocPoints(counts), reference: diagonal }),
    plot({ id: "precision-recall", title: "Precision and recall", xName: "Recall", yName: "Precision",
      points: precisionRecallPoints(counts), reference: [[0, prevalence], [1, prevalence]] }),
    plot({ id: "calibration", title: "Calibration", xName: "Predicted probability", yName: "Share that is positive",
      points: calibrationPoints(pairs), reference: diagonal }),
  ];
}
