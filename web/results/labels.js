// The parts of an evaluation of several labels.

import { note, section } from "../draw/dom.js";
import { rowChart } from "../draw/row_chart.js";
import { numbers, table, words } from "../draw/table.js";
import { fixed } from "../draw/text.js";
import { curvesSection } from "./curves.js";
import { CHANCE, metricColumns, metricItem } from "./metrics.js";

export function labelsParts({ report: { classes, targets }, predictions }) {
  const items = targets.map(({ name, figures }) => metricItem(name, figures, "auc")).filter(({ value }) => value !== undefined);
  const casesOf = (index) => predictions.filter(({ truth }) => Number.isFinite(truth[index])).map((one) =>
    ({ probability: one.probabilities[index], positive: one.truth[index] === 1, called: one.predictedLabels[index] }));
  return [
    section("Each label", note("A bag has a label from its threshold up. Bags whose label is unknown do not count."),
      items.length > 0 && rowChart({ id: "label-aucs", title: "AUC of each label", noun: "Label", xName: "AUC", items, format: fixed,
        reference: CHANCE.auc, reach: [1], legend: [{ name: "with its 95% interval", key: "dot" }, { name: "chance", key: "reference" }] }),
      table({ id: "labels", title: "Figures of each label", rows: targets, columns: [
        words("Label", ({ name }) => name),
        numbers("Bags", ({ bags = 0 }) => Number(bags)),
        numbers("With it", ({ positives = 0 }) => Number(positives)),
        numbers("Threshold", ({ threshold = 0 }) => threshold, fixed),
        ...metricColumns(targets),
      ] })),
    curvesSection({ label: "Label", names: classes, first: 0 }, casesOf),
  ];
}
