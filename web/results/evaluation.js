// An evaluation, in a report or on the server's pages: its document, with what is drawn from the held-out predictions.

import { drawSections } from "../draw/document.js";
import { button } from "../draw/dom.js";
import { words } from "../draw/table.js";
import { classMistakes } from "./classes.js";
import { curves } from "./curves.js";
import { heldOutMaps } from "./held_out_maps.js";
import { largestErrors, scatters } from "./regression.js";
import { kaplanMeier } from "./survival.js";
import { taskOf } from "./task.js";

// `job` is a milserve.v1.Job with a report and its document, and `predictions` are all its held-out ones. `maps` is as
// heldOutMaps takes it.
export function evaluationView({ job: { report, document }, predictions, maps }) {
  const evaluation = { report, task: taskOf(report), predictions, firstRepeat: predictions.filter(({ repeat }) => repeat === predictions[0].repeat) };
  const kept = heldOutMaps(evaluation, maps);
  evaluation.bagColumn = words("Bag", ({ bagId }) => bagId, (id) => (kept.ids?.has(id) ? button(id, () => kept.goTo(id), { class: "link" }) : id));
  return drawSections(document.sections, { drawings: {
    curves: () => curves(evaluation),
    scatter: () => scatters(evaluation),
    "kaplan-meier": () => kaplanMeier(evaluation),
    mistakes: () => (report.confusion ? classMistakes : largestErrors)(evaluation),
    "heat-maps": () => kept.node,
  } });
}
