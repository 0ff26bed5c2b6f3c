// What a model takes and gives, and what it is made of, from a milserve.v1.GetModelResponse.

import { facts, note, row, section } from "../draw/dom.js";
import { numbers, table, words } from "../draw/table.js";
import { count, dateText, fixed, listText, measured, percent, whole } from "../draw/text.js";
import { featuresSection } from "../results/findings.js";
import { algorithmText, provenanceSection, thresholdText } from "../results/provenance.js";
import { taskOf } from "../results/task.js";
import { jobLink } from "./links.js";

export function cardFacts({ version, signature, card = {} }) {
  return facts("facts", [
    ["Outcome", taskOf(signature).about],
    ["Algorithm", algorithmText(card.settings ?? {})],
    ["Threshold", signature.threshold && thresholdText(signature.threshold)],
    ["Trained on", [count(card.bags, "bag"), card.groups && ` of ${count(card.groups, "group")}`, card.events && ` with ${count(card.events, "event")}`,
      `, ${count(card.instances, "instance")}`]],
    ["Added", dateText(version.createTime)],
  ]);
}

function signatureSection({ signature, card = {} }) {
  const { features, featureNames, encoder, bagBy, imputes, classes, labelThresholds, covariates } = signature;
  return section("What it takes and gives",
    facts("inputs", [
      ["Features", `${whole(features)}${featureNames ? `: ${listText(featureNames, 10)}` : ""}`],
      ["Encoder", encoder],
      ["Bags joined by", bagBy],
      ["Cost", card.workPerInstance && `${whole(card.workPerInstance)} multiplications for each instance`],
      ["Missing values", imputes ? "take their training mean" : "are refused"],
    ]),
    row(
      classes && table({ id: "classes", title: labelThresholds ? "Labels" : "Classes", rows: [...classes.keys()], columns: [
        words("Name", (i) => classes[i]),
        numbers("Training bags", (i) => card.classBags && Number(card.classBags[i])),
        labelThresholds && words("Threshold", (i) => thresholdText(labelThresholds[i])),
      ] }),
      covariates && table({ id: "covariates", title: "Covariates", rows: covariates, columns: [
        words("Name", ({ name }) => name),
        words("Value", ({ categories, means = [] }) => (categories ? `one of ${listText(categories)}` : `a number, with the mean ${measured(means[0])}`)),
      ] })));
}

function candidatesSection({ candidates, notes = [] }) {
  const inner = (name, field) => candidates.some((one) => field in one) && numbers(name, (one) => one[field], fixed);
  return (candidates || notes.length > 0) && section("What it is made of", notes.map((text) => note(text)), candidates && [
    table({ id: "candidates", title: "What training tried", rows: candidates, columns: [
      words("Candidate", ({ description }) => description),
      numbers("Weight", ({ weight = 0 }) => weight, percent),
      candidates.some((one) => one.instanceWeight) && numbers("Weight in heat maps", ({ instanceWeight = 0 }) => instanceWeight, percent),
      inner("Inner AUC", "innerAuc"), inner("Inner accuracy", "innerAccuracy"), inner("Inner correlation", "innerCorrelation"),
    ] }),
    note("The inner figures guided the choice, so they are optimistic. An evaluation gives the honest ones."),
  ]);
}

export function cardSections(model) {
  const { version, signature, card = {} } = model;
  return [
    signatureSection(model),
    featuresSection(card.featureFindings, taskOf(signature), "training"),
    candidatesSection(card),
    provenanceSection({ dataDigest: card.datasetId, settings: card.settings ?? {}, ...card.provenance },
      [["Job", version.jobId && jobLink(version.jobId)], ["Model digest", version.id.digest]]),
  ];
}
