// Every figure for each value of a column, such as the site.

import { INK } from "../draw/colour.js";
import { choice, html, note, put, section } from "../draw/dom.js";
import { rowChart } from "../draw/row_chart.js";
import { numbers, ranges, table, words } from "../draw/table.js";
import { whole } from "../draw/text.js";
import { CHANCE, intervalOf, metricItem, metricKeys, metricName, metricText, valueOf } from "./metrics.js";

// With more, their counts would crowd out the figure.
const MOST_COUNTED_CLASSES = 8;

function forest({ subgroupColumn, subgroups, pooled, bags }, key) {
  const name = (value, size) => `${value} (${whole(size)})`;
  const items = [{ ...metricItem(name("All", bags), pooled, key), colour: INK },
    ...[...subgroups].sort((a, b) => b.bags - a.bags).map((one) => metricItem(name(one.value, one.bags), one.figures, key))];
  const defined = items.filter(({ value }) => value !== undefined);
  const legend = [{ name: "with its 95% interval; bags in brackets", key: "dot" }, ...(key in CHANCE ? [{ name: "chance", key: "reference" }] : [])];
  return rowChart({ id: "subgroup-chart", title: `${metricName(key)} by ${subgroupColumn}`, noun: subgroupColumn, xName: metricName(key),
    items: defined, reference: CHANCE[key], legend, format: (value) => metricText(value, key),
    caption: defined.length < items.length && "A value is left out where the figure is undefined, as with bags of one class." });
}

function counts({ subgroupColumn, subgroups, classes = [], groups, events }, key) {
  const format = (value) => metricText(value, key);
  return table({ id: "subgroups", title: `Bags and ${metricName(key)} by ${subgroupColumn}`, rows: subgroups, columns: [
    words(subgroupColumn, ({ value }) => value),
    numbers("Bags", ({ bags = 0 }) => Number(bags)),
    groups && numbers("Groups", (one) => Number(one.groups ?? 0)),
    events && numbers("Events", (one) => Number(one.events ?? 0)),
    ...(classes.length > MOST_COUNTED_CLASSES ? [] : classes.map((name, i) => numbers(name, ({ classBags = [] }) => Number(classBags[i] ?? 0)))),
    numbers(metricName(key), ({ figures }) => valueOf(figures, key), format),
    ranges("95% interval", ({ figures }) => intervalOf(figures, key), format),
  ] });
}

// From a milserve.v1.EvaluationReport.
export function subgroupsSection(report) {
  if (!report.subgroups) return false;
  const keys = metricKeys(report.pooled, ...report.subgroups.map(({ figures }) => figures));
  const parts = html("div", { class: "row" });
  return keys.length > 0 && section(`By ${report.subgroupColumn}`, note("Each subgroup's figures take all its held-out predictions at once."),
    choice({ id: "subgroup-figure", label: "Figure", names: keys.map(metricName) }, (i) => put(parts, forest(report, keys[i]), counts(report, keys[i]))),
    parts);
}
