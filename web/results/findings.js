// What a model rests on: which features, and which types of instance.

import { BLUE, ORANGE } from "../draw/colour.js";
import { choice, html, note, put, row, section } from "../draw/dom.js";
import { rowChart } from "../draw/row_chart.js";
import { numbers, ranges, table, words } from "../draw/table.js";
import { count, measured, percent, signed } from "../draw/text.js";

const bySign = (value) => (value < 0 ? BLUE : ORANGE);
const field = (name) => (message) => message[name] ?? 0;

// From milserve.v1.FeatureFindings. `sample` says what its bags were.
export function featuresSection({ features, bags } = {}, task, sample) {
  if (!features) return false;
  const shared = { noun: "Feature", bars: true, width: 460 };
  return section("Which features matter",
    note(`From ${count(bags, `${sample} bag`)}. This is what the model uses, which need not be what causes the outcome.`),
    row(
      rowChart({ ...shared, id: "importance", title: "Importance", xName: `Change in the score (${task.unit()})`,
        items: features.map(({ name, importance = 0 }) => ({ name, value: importance })),
        legend: [{ name: "mean change when the feature is replaced", key: "box" }],
        caption: "How far a bag's score moves when the feature takes the values of other instances." }),
      rowChart({ ...shared, id: "top-instances", title: "How the top instances differ", xName: "Top less rest (standard deviations)", format: signed,
        items: features.map(({ name, difference = 0 }) => ({ name, value: difference, colour: bySign(difference) })),
        legend: [{ name: "higher in the top instances", key: "box", colour: ORANGE }, { name: "lower in them", key: "box" }],
        caption: "The top instances are the best-scored 5%." }),
      table({ id: "features", title: "Features", rows: features, columns: [
        words("Feature", ({ name }) => name),
        numbers("Importance", field("importance"), measured),
        numbers("Mean of the top", field("topMean"), measured),
        numbers("Mean of the rest", field("restMean"), measured),
        numbers("Difference in SD", field("difference"), signed),
      ] })));
}

function contrast({ column, first, second, firstBags, secondBags, types = [] }, task) {
  return [
    note(`What each type's instances add to a bag's score${task.usualTarget ? ` for ${task.usualTarget}` : ""}, as the mean over ${count(firstBags, "held-out bag")} of ${first}, less the ` +
      `mean over ${count(secondBags, "bag")} of ${second}. A type that adds as much to both is near 0, however common it is.`),
    types.length > 0 && row(
      rowChart({ id: "type-chart", title: `Difference by ${column}`, noun: column, xName: `Difference in contribution (${task.unit()})`,
        items: types.map(({ name = "", difference: value = 0, low = 0, high = 0 }) => ({ name, value, low, high, colour: bySign(value) })),
        reference: 0, format: signed, width: 460,
        legend: [{ name: `adds more in ${first}, with its 95% interval`, key: "dot", colour: ORANGE }, { name: `adds more in ${second}`, key: "dot" }] }),
      table({ id: "types", title: `Each ${column}`, rows: types, columns: [
        words(column, ({ name = "" }) => name),
        numbers("Instances", ({ instances = 0 }) => Number(instances)),
        numbers("Difference", field("difference"), signed),
        ranges("95% interval", ({ low = 0, high = 0 }) => [low, high], signed),
        numbers("Share of all differences", field("share"), percent),
        numbers(`Instances in ${first}`, field("firstAbundance"), percent),
        numbers(`Instances in ${second}`, field("secondAbundance"), percent),
      ] })),
  ];
}

// From a list of milserve.v1.TypeContrast.
export function typesSection(contrasts, task) {
  const parts = html("div");
  return contrasts && section(`Which ${contrasts[0].column} carries the difference`,
    choice({ id: "type-target", label: "For", names: contrasts.map(({ target }) => target) }, (i) => put(parts, contrast(contrasts[i], task))), parts);
}
