// One job: its progress while it runs, and then its evaluation or what became of it.

import { code, facts, html, put, warnings } from "../draw/dom.js";
import { capital, dateText } from "../draw/text.js";
import { evaluationTitle, evaluationView } from "../results/evaluation.js";
import { algorithmText, provenanceSection } from "../results/provenance.js";
import { taskOf } from "../results/task.js";
import { call, list } from "./api.js";
import { hasEnded, kindOf, modelOf, progressBar, progressText, stateOf } from "./jobs.js";
import { badge } from "./links.js";
import { keepFresh } from "./live.js";

// A large map comes in parts, each with its share of every list that has an entry for each row.
async function loadMap(jobId, bagId) {
  const parts = [];
  let firstRow = 0;
  do {
    parts.push(await call("Training/GetHeatMap", { jobId, bagId, firstRow }));
    firstRow += parts.at(-1).scores.length;
  } while (firstRow < parts[0].rows);
  const joined = (messages, fields) =>
    ({ ...messages[0], ...Object.fromEntries(fields.map((field) => [field, messages.flatMap((message) => message[field] ?? [])])) });
  return { ...joined(parts, ["scores", "contributions"]), details: joined(parts.map(({ details = {} }) => details), ["x", "y", "ids", "types"]) };
}

async function evaluationPage(job) {
  const { items: predictions } = await list("Training/ListPredictions", "predictions", { jobId: job.id }, { pageSize: 10_000 });
  const maps = { has: () => true, load: (bagId) => loadMap(job.id, bagId) };
  return { title: evaluationTitle(job), parts: evaluationView({ job, predictions, maps }) };
}

function nextStep(job) {
  switch (stateOf(job)) {
    case "succeeded": return ["It made ", modelOf(job), ". For an honest estimate of how good that is, run ", code("milserve evaluate"), " on the same data."];
    case "failed": return "Mend what the message names, and run the command again.";
    case "cancelled": return "To start it anew, run the command again.";
    default: return ["This page follows the job, and shows its result when it ends. To stop it, run ", code(`milserve jobs cancel ${job.id}`), "."];
  }
}

export async function jobPage(visit, id) {
  const job = await call("Training/GetJob", { id });
  if (job.report) return evaluationPage(job);
  const status = html("p", { id: "status" });
  const show = (now) => put(status, badge(stateOf(now)), " ", progressBar(now), !now.error && progressText(now));
  const refresh = async () => {
    const now = await call("Training/GetJob", { id });
    if (hasEnded(now)) visit.reload();
    else show(now);
  };
  return { title: `${capital(kindOf(job))} ${job.id}`, parts: [
    !hasEnded(job) && keepFresh(visit, refresh),
    show(job),
    job.error && html("p", { class: "warning", role: "alert" }, job.error),
    html("p", {}, nextStep(job)),
    facts("facts", [
      ["Data", job.datasetDescription],
      ["Model", modelOf(job)],
      ["Outcome", taskOf(job).about],
      ["Algorithm", algorithmText(job.provenance?.settings)],
      ["Created", dateText(job.createTime)],
      ["Ended", dateText(job.endTime)],
    ]),
    warnings(job.warnings),
    provenanceSection({ dataDigest: job.datasetId, ...job.provenance }, [["Started by", job.createdBy]]),
  ] };
}
