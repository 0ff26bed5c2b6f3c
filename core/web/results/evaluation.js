// An evaluation, in a report or on the server's pages: what every task has, around the parts of its own.

import { button, facts, html, note, section, warnings } from "../draw/dom.js";
import { numbers, ranges, table, words } from "../draw/table.js";
import { count, dateText, durationText } from "../draw/text.js";
import { classesParts } from "./classes.js";
import { featuresSection, typesSection } from "./findings.js";
import { heldOutMaps } from "./held_out_maps.js";
import { labelsParts } from "./labels.js";
import { intervalOf, metricColumns, metricKeys, metricName, metricText, valueOf } from "./metrics.js";
import { algorithmText, modelText, provenanceSection, thresholdText } from "./provenance.js";
import { regressionParts } from "./regression.js";
import { subgroupsSection } from "./subgroups.js";
import { survivalParts } from "./survival.js";
import { taskOf } from "./task.js";

const PARTS = { TASK_CLASSES: classesParts, TASK_MULTILABEL: labelsParts, TASK_REGRESSION: regressionParts, TASK_SURVIVAL: survivalParts };

function figuresSection({ figures, baseline, covariatesAlone, pooled, verdicts = [] }) {
  const keys = metricKeys(figures, pooled);
  const values = (name, from) => numbers(name, (key) => valueOf(from, key), metricText);
  const onlyPooled = keys.some((key) => !figures?.[key]);
  return section("Figures", verdicts.map((verdict) => html("p", { class: "verdict" }, verdict)),
    table({ id: "figures", title: "On held-out bags", rows: keys, columns: [
      words("Figure", metricName),
      values("Value", figures),
      ranges("95% interval", (key) => intervalOf(figures, key), metricText),
      baseline && values("Baseline", baseline),
      covariatesAlone && values("Covariates alone", covariatesAlone),
      pooled && values("Pooled", pooled),
      onlyPooled && ranges("Pooled 95% interval", (key) => intervalOf(pooled, key), metricText),
    ] }),
    note("A value is the mean over the test folds.", baseline && " The baseline is a linear model on the bags' means.",
      pooled && " A pooled value takes all held-out predictions at once, so it also suffers where the folds' models disagree on the scale of their scores."));
}

const foldsSection = (folds) => section("Folds", table({ id: "folds", title: "Figures of each fold", rows: folds, columns: [
  numbers("Repeat", ({ repeat }) => repeat), words("Fold", ({ fold }) => fold), numbers("Bags", ({ bags = 0 }) => Number(bags)), ...metricColumns(folds)] }));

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
