// What a model or a result was made from.

import { facts, section } from "../draw/dom.js";
import { fixed, listText } from "../draw/text.js";

const ALGORITHMS = {
  ALGORITHM_JC2MIL: "JC2MIL",
  ALGORITHM_MISBOOST: "MIS-Boost",
  ALGORITHM_SUMMARY: "models on bag summaries",
  ALGORITHM_WITNESS: "the witness model",
  ALGORITHM_ATTENTION: "gated attention",
};

// From milserve.v1.TrainingSettings, which a job of the first release did not record.
export function algorithmText(settings) {
  if (!settings) return "not recorded";
  const named = ALGORITHMS[settings.algorithm] ?? settings.algorithm;
  if (settings.recipe !== "RECIPE_PAPER") return named ? `${named}, tuned` : "auto: a tuned ensemble";
  return `${named ?? (settings.jc2mil && !settings.misboost ? "JC2MIL" : "MIS-Boost")}, as published`;
}

// As --set takes them.
function assignments(settings, prefix = "") {
  return Object.entries(settings).flatMap(([field, value]) => {
    const key = field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    if (typeof value === "object" && !Array.isArray(value)) return assignments(value, `${key}.`);
    const isEnum = key !== "positive_class" && typeof value === "string" && value.startsWith(`${key.toUpperCase()}_`);
    return `${prefix}${key}=${isEnum ? value.slice(key.length + 1).toLowerCase() : value}`;
  });
}

export const thresholdText = ({ probability = 0, method }) => `${fixed(probability)}${method ? `: ${method}` : ""}`;
export const modelText = ({ name, version }) => (version ? `${name}:${version}` : name);

// From a milserve.v1.Provenance, after the facts in `first`.
export function provenanceSection({ origin = {}, encoder, bagBy, grouped, dataDigest, settings, release, folds }, first = []) {
  const { seed = "0", ...rest } = settings ?? {};
  return section("Where it came from", facts("provenance", [
    ...first,
    ["Outcome columns", listText(origin.outcomeColumns ?? [])],
    ["Grouped by", origin.groupColumn ?? (grouped ? "the groups that were given" : release && "nothing")],
    ["Bags joined by", bagBy],
    ["Encoder", encoder],
    ["Folds", folds],
    ["Settings", settings && (assignments(rest).join(" ") || "the defaults")],
    ["Seed", settings && seed],
    ["Data digest", dataDigest],
    ["Release", release],
  ]));
}
