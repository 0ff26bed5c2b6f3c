// The report of `localize`: bags by their answer, and the chosen one's evidence.

import { drawSections } from "../draw/document.js";
import { choice, code, facts, html, note, put, section, warnings } from "../draw/dom.js";
import { table, words } from "../draw/table.js";
import { count, dateText } from "../draw/text.js";
import { BagBrowser } from "../maps/bag_browser.js";
import { evidenceView } from "../maps/evidence_view.js";
import { answerFigure, cohortFigure } from "../results/answers.js";
import { statusSentence, taskOf } from "../results/task.js";
import { embedded, listsOf, report, showReport, thumbnailOf } from "./embedded.js";

const { signature, document: card } = embedded("model");
const task = taskOf(signature);
const cohort = html("div");
const predictions = embedded("answer-0").bags.map(({ prediction }, index) => ({ ...prediction, index }));
const answers = predictions.filter(({ error }) => !error);
const failures = predictions.filter(({ error }) => error);

function open({ id, answer, explanation, lists }, parent) {
  const map = { ...explanation, ...lists(), bagId: id };
  const { ofModel, ...range } = report.scoreScales.find(({ target }) => target === map.className);
  const scales = {
    scores: { ...range, holds: ofModel ? "every bag that this model scores" : "all bags of this report, as the model does not record its range" },
    contributions: { ...report.contributionScale, holds: "all bags of this report" },
  };
  put(parent, html("p", { class: "answer" }, task.sentence(answer)), answer.status && note(statusSentence(answer, task)), warnings(answer.warnings),
    evidenceView({ map, task, scales, thumbnailOf }), answerFigure({ ...answer, survival: map.survival, survivalTimes: map.survivalTimes }, task));
}

const browser = new BagBrowser(open);

function thresholdFor(target) {
  const { threshold, labelThresholds, classes } = signature;
  const found = labelThresholds ? labelThresholds[classes.indexOf(target)] : threshold;
  if (!found) return undefined;
  const { probability = 0 } = found;
  return labelThresholds || target === classes[1] ? probability : 1 - probability;
}

// Each bag has a map for each label, or else only one. `shown` says which.
function show(shown) {
  const explanations = embedded(`answer-${shown}`).bags;
  const targets = new Set(answers.map(({ index }) => explanations[index].className));
  const target = targets.size === 1 ? [...targets][0] : undefined;
  const bags = answers.map((answer) => {
    const [explanation, rank] = [explanations[answer.index], task.rank(answer, target)];
    return { id: answer.bagId, answer, explanation, lists: () => listsOf(answer.index, shown),
      rank, tieBreak: explanation.score, rankText: task.rankText(rank), brief: task.brief(answer) };
  });
  browser.show(bags, task.rankName(target));
  put(cohort, bags.length > 1 && section("All bags", cohortFigure(bags, task.rankName(target), thresholdFor(target))));
}

function bagsPart() {
  return answers.length > 0 && [
    choice({ id: "target", label: "Label", names: report.maps > 1 ? task.classes : [] }, show),
    report.maps === 1 && (task.kind === "TASK_MULTILABEL" || task.classes.length > 2) &&
      note("Each bag has the map of one class or label. For another, run localize with ", code("--target"), "."),
    browser.node, cohort,
  ];
}

const [opening, ...sections] = card.sections;

showReport("Where the evidence lies",
  facts("facts", [
    ["Data", `${report.source}: ${count(answers.length, "bag")}`],
    ["Model", card.title],
    ...opening.parts[0].facts.facts.map(({ name, text }) => [name, text]),
    ["Date", dateText(report.time)],
  ]),
  warnings(report.warnings),
  failures.length > 0 && warnings([`There is no answer for ${count(failures.length, "bag")}, listed under the others.`]),
  bagsPart(),
  failures.length > 0 && section("Bags without an answer", table({ id: "failures", title: "Why", rows: failures,
    columns: [words("Bag", ({ bagId }) => bagId), words("Error", ({ error }) => error.message)] })),
  drawSections(sections.filter(({ parts }) => parts[0].id !== "members")));
