// An evaluation's figures, overall and for each fold, from a milserve.v1.EvaluationReport.

import { GREY, INK } from "../draw/colour.js";
import { html, note, row, section } from "../draw/dom.js";
import { rowChart } from "../draw/row_chart.js";
import { numbers, ranges, table, words } from "../draw/table.js";
import { CHANCE, intervalOf, metricColumns, metricItem, metricKeys, metricName, metricText, valueOf } from "./metrics.js";

// More are left to their table.
const MOST_DRAWN_FOLDS = 10;

function mainFigure({ figures, baseline, covariatesAlone, folds = [] }, key) {
  const repeated = folds.some(({ repeat }) => repeat > 1);
  const drawn = folds.length > 1 && folds.length <= MOST_DRAWN_FOLDS ? folds : [];
  const items = [
    metricItem("Model", figures, key),
    { ...metricItem("Baseline", baseline, key), colour: INK },
    { ...metricItem("Covariates alone", covariatesAlone, key), colour: INK },
    ...drawn.map((one) => ({ ...metricItem(`Fold ${one.fold}${repeated ? ` of repeat ${one.repeat}` : ""}`, one.figures, key), colour: GREY })),
  ].filter(({ value }) => value !== undefined);
  return items.length > 0 && key in CHANCE && rowChart({ id: "main-figure", title: metricName(key), noun: "Of", xName: metricName(key), items, width: 420,
    reference: CHANCE[key], reach: [1], format: (value) => metricText(value, key),
    legend: [{ name: "the model, with its 95% interval", key: "dot" }, { name: "chance", key: "reference" }] });
}

export function figuresSection(report) {
  const { figures, baseline, covariatesAlone, pooled, folds = [], verdicts = [] } = report;
  const several = folds.length > 1;
  const keys = metricKeys(figures, pooled);
  const values = (name, from) => numbers(name, (key) => valueOf(from, key), metricText);
  const onlyPooled = keys.some((key) => !figures?.[key]);
  return section("Figures", verdicts.map((verdict) => html("p", { class: "verdict" }, verdict)),
    row(table({ id: "figures", title: "On held-out bags", rows: keys, columns: [
      words("Figure", metricName),
      values("Value", figures),
      ranges("95% interval", (key) => intervalOf(figures, key), metricText),
      baseline && values("Baseline", baseline),
      covariatesAlone && values("Covariates alone", covariatesAlone),
      pooled && values("Pooled", pooled),
      onlyPooled && ranges("Pooled 95% interval", (key) => intervalOf(pooled, key), metricText),
    ] }), mainFigure(report, keys[0])),
    note(several && "A value is the mean over the test folds.", baseline && " The baseline is a linear model on the bags' means, trained beside the model.",
      several && pooled && " A pooled value takes all held-out predictions at once, so it also suffers where the folds' models disagree on the scale of their scores."));
}

export const foldsSection = (folds) => section("Folds", table({ id: "folds", title: "Figures of each fold", rows: folds, columns: [
  numbers("Repeat", ({ repeat }) => repeat), words("Fold", ({ fold }) => fold), numbers("Bags", ({ bags = 0 }) => Number(bags)), ...metricColumns(folds)] }));
