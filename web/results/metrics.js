// The fields of milserve.v1.Figures, by name.

import { numbers } from "../draw/table.js";
import { capital, fixed, measured } from "../draw/text.js";

// Any other is called as its field. client/report/figures.cc has the same names for the terminal.
const NAMES = {
  auc: "AUC",
  top1HitRate: "Top-1 hit rate",
  falseFlagRate: "Negative bags with a flag",
  flagHitRate: "Witness bags flagged on a witness",
  macroAuc: "Macro AUC",
  spearman: "Spearman correlation",
  pearson: "Pearson correlation",
  r2: "R squared",
  rmse: "Root mean squared error",
  mae: "Mean absolute error",
  intervalCoverage: "Share inside the 90% interval",
  cIndex: "Concordance",
  integratedBrierScore: "Integrated Brier score",
};

// The main figure of each task, and what guessing would give for it.
export const CHANCE = { auc: 0.5, macroAuc: 0.5, spearman: 0, cIndex: 0.5 };

export const metricName = (key) => NAMES[key] ?? capital(key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));
export const metricText = (value, key) => (key === "rmse" || key === "mae" ? measured : fixed)(value);

// Those that any of the messages defines, with the main one first.
export function metricKeys(...all) {
  const keys = [...new Set(all.flatMap((figures) => Object.keys(figures ?? {})))];
  return keys.sort((a, b) => (b in CHANCE) - (a in CHANCE));
}

export const valueOf = (figures, key) => figures?.[key] && (figures[key].value ?? 0);
export const intervalOf = (figures, key) => (figures?.[key]?.low === undefined ? undefined : [figures[key].low, figures[key].high]);

// An item for rowChart.
export const metricItem = (name, figures, key) => ({ ...figures?.[key], name, value: valueOf(figures, key) });

// A column for each metric of rows that have `figures`.
export const metricColumns = (rows) => metricKeys(...rows.slice(0, 1000).map((row) => row.figures))
  .map((key) => numbers(metricName(key), (row) => valueOf(row.figures, key), (value) => metricText(value, key)));
