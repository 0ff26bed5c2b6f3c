// An evaluation, in a report or on the server's pages: what every task has, around the parts of its own.

import { button, facts, warnings } from "../draw/dom.js";
import { words } from "../draw/table.js";
import { count, dateText, durationText } from "../draw/text.js";
import { classesParts } from "./classes.js";
import { figuresSection, foldsSection } from "./figures.js";
import { featuresSection, typesSection } from "./findings.js";
import { heldOutMaps } from "./held_out_maps.js";
import { labelsParts } from "./labels.js";
import { algorithmText, modelText, provenanceSection, thresholdText } from "./provenance.js";
import { regressionParts } from "./regression.js";
import { subgroupsSection } from "./subgroups.js";
import { survivalParts } from "./survival.js";
import { taskOf } from "./task.js";

const PARTS = { TASK_CLASSES: classesParts, TASK_MULTILABEL: labelsParts, TASK_REGRESSION: regressionParts, TASK_SURVIVAL: survivalParts };

function thresholdOf({ threshold, thresholdMethod, targets, folds = [] }) {
  if (threshold === undefined) return targets && "one for each label, below";
  return thresholdText({ probability: threshold, method: thresholdMethod }) + (folds.length > 1 ? " (mean of the folds' models)" : "");
}

export const evaluationTitle = (job) => (job.kind === "JOB_KIND_TEST" ? `Test of ${modelText(job.model)}` : "Cross-validation");

// `job` is a milserve.v1.Job with a report, and `predictions` are all its held-out ones. `maps` is as
// heldOutMaps takes it. `moreWarnings` are those that the job does not hold.
export function evaluationView({ job, predictions, maps, moreWarnings = [] }) {
  const { report } = job;
  const { bags, groups, events, folds = [], fitSeconds } = report;
  const task = taskOf(report);
  const provenance = { dataDigest: job.datasetId, ...job.provenance, ...report.provenance };
  const evaluation = { report, task, predictions, firstRepeat: predictions.filter(({ repeat }) => repeat === predictions[0].repeat) };
  const kept = heldOutMaps(evaluation, maps);
  const bagColumn = words("Bag", ({ bagId }) => bagId, (id) => (kept.ids?.has(id) ? button(id, () => kept.goTo(id), { class: "link" }) : id));
  const isTest = job.kind === "JOB_KIND_TEST";
  return [
    facts("facts", [
      ["Data", job.datasetDescription ?? job.datasetId],
      ["Outcome", task.about],
      ["Tested", [count(bags, "bag"), groups && ` of ${count(groups, "group")}`, events && ` with ${count(events, "event")}`,
        !isTest && `, in ${count(folds.length, "fold")}`]],
      ["Algorithm", algorithmText(provenance.settings)],
      ["Threshold", thresholdOf(report)],
      ["Date", dateText(job.endTime)],
    ]),
    warnings([...moreWarnings, ...(job.warnings ?? []), ...(report.warnings ?? [])]),
    figuresSection(report),
    PARTS[task.kind]({ ...evaluation, bagColumn }),
    subgroupsSection(report),
    kept.node,
    typesSection(report.typeContrasts, task),
    featuresSection(report.featureFindings, task, "held-out"),
    !isTest && foldsSection(folds),
    provenanceSection(provenance, [["Job", job.id], ["Started by", job.createdBy], ["Model digest", job.model?.digest],
      ["Training time", fitSeconds && `${durationText(fitSeconds)} a fold`]]),
  ];
}
