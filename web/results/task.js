// All that the pages know of each form of outcome. An answer is a milserve.v1.BagPrediction or HeldOutPrediction, and a target is the
// name of a class, a label or the outcome.

import { fixed, listText, measured } from "../draw/text.js";
import { probabilitiesFigure, survivalFigure } from "./answers.js";
import { classMistakes, labelMistakes, largestErrors, survivalMistakes } from "./mistakes.js";

// What classes and labels share. Only they have `predicts` and `has`, and so can be marked.
const byProbability = (noun, classes, named) => ({
  noun,
  named,
  rank: (answer, target) => (target === undefined ? Math.max(...answer.probabilities) : answer.probabilities[classes.indexOf(target)]),
  rankName: (target) => `the probability of ${target === undefined ? `the likeliest ${noun}` : named(target)}`,
  rankText: fixed,
  ends: (target) => ["nothing, or against", `for ${named(target)}`],
  unit: () => "log-odds",
  // Those that each have a map of their own.
  targets: classes,
  answerFigure: probabilitiesFigure,
});

function ofClasses({ classes, column, threshold }) {
  // A class such as 1 or yes says nothing without its column.
  const named = (name) => (column && /^([^\p{L}]*|yes|no|true|false|y|n)$/iu.test(name) ? `${column} = ${name}` : name);
  const brief = (answer) => answer.label ?? classes[answer.predictedClass ?? 0];
  const truth = ({ trueClass = 0 }) => classes[trueClass];
  const chance = (probability) => (probability > 0.999 ? "above 0.999" : `of ${fixed(probability)}`);
  const cut = threshold && (threshold.probability ?? 0);
  return {
    ...byProbability("class", classes, named),
    // Probabilities are the softmax of the scores, so with more than two no score is a log-odds.
    ...(classes.length > 2 ? { unit: () => "logits" } : { targets: [], answerFigure: undefined, implied: classes[1] }),
    brief,
    truth,
    sentence: (answer) => `Predicted: ${named(brief(answer))}, with a probability ${chance(answer.probabilities[classes.indexOf(brief(answer))])}.`,
    doubt: "it cannot rule out",
    predicts: (answer, target) => brief(answer) === target,
    has: (answer, target) => truth(answer) === target,
    thresholdOf: (target) => (cut === undefined || target === classes[1] ? cut : 1 - cut),
    mistakes: classMistakes,
    outcomeAxis: () => ({ name: column ?? "Class", groups: classes, of: ({ trueClass = 0 }) => trueClass }),
  };
}

function ofLabels({ classes, labelThresholds = [] }) {
  const listed = (holds) => listText(classes.filter((_, i) => holds(i))) || "no label";
  const predicted = (answer, i) => answer.predictedLabels?.[i] ?? answer.labels?.includes(classes[i]) ?? false;
  const brief = (answer) => listed((i) => predicted(answer, i));
  return {
    ...byProbability("label", classes, String),
    brief,
    truth: ({ truth }) => listed((i) => truth[i] === 1) + (truth.includes("NaN") ? " (some unknown)" : ""),
    sentence: (answer) => `Predicted: ${brief(answer)}.`,
    doubt: "it cannot decide",
    predicts: (answer, target) => predicted(answer, classes.indexOf(target)),
    has: ({ truth }, target) => truth[classes.indexOf(target)] === 1,
    isKnown: ({ truth }, target) => Number.isFinite(truth[classes.indexOf(target)]),
    thresholdOf: (target) => labelThresholds.map(({ probability = 0 }) => probability)[classes.indexOf(target)],
    mistakes: labelMistakes,
    outcomeAxis: (target) => ({ name: target, groups: ["without", "with"], of: ({ truth }) => Number(truth[classes.indexOf(target)]) }),
  };
}

const ofMeasurement = ({ names: [name] }) => ({
  twoSided: true,
  rank: (answer) => answer.value,
  rankName: () => `the predicted ${name}`,
  rankText: measured,
  ends: () => ["lower", `higher ${name}`],
  unit: () => `units of ${name}`,
  sentence: ({ value, interval }) => `Predicted ${name}: ${measured(value)}, with a 90% interval of ${interval.map(measured).join(" to ")}.`,
  truth: ({ truth }) => measured(truth[0]),
  mistakes: largestErrors,
  outcomeAxis: () => ({ name, of: ({ truth }) => truth[0] }),
});

const ofSurvival = ({ names: [name] }) => ({
  twoSided: true,
  rank: (answer) => answer.risk,
  rankName: () => "the risk",
  rankText: fixed,
  ends: () => ["a later event", "a sooner event"],
  unit: () => "log hazard",
  sentence: ({ risk }) => `The risk is ${fixed(risk)}: a hazard ${measured(Math.exp(risk))} times that of a typical training bag.`,
  truth: ({ truth: [time, event] }) => `${event ? "event" : "censored"} at ${Number(time.toPrecision(6))}`,
  answerFigure: survivalFigure,
  mistakes: survivalMistakes,
  outcomeAxis: () => ({ name, of: ({ truth }) => truth[0], kinds: ["censored", "event"], kindOf: ({ truth }) => truth[1] }),
});

const DEFAULTS = { named: String, targets: [], brief: () => "", isKnown: () => true, thresholdOf: () => undefined };

// How far an answer that has a status can be trusted.
export function statusSentence({ status, novelty, possible = [] }, { doubt }) {
  const why = status === "uncertain" && possible.length > 0 ? `: ${doubt} ${listText(possible)}` : "";
  return `Status: ${status}${why}. It is more unusual than ${Math.floor(100 * novelty)}% of held-out training bags.`;
}

// From a milserve.v1.ModelSignature or EvaluationReport, and its Provenance if that is known.
export function taskOf({ outcome = {}, classes = [], threshold, labelThresholds }, provenance) {
  const facts = { names: [], ...outcome, classes, threshold, labelThresholds, column: provenance?.origin?.outcomeColumns?.[0] };
  // Only a time cannot be told from what the outcome holds.
  const ofNumber = outcome.task === "TASK_SURVIVAL" ? ofSurvival : ofMeasurement;
  const of = facts.names.length === 0 ? ofClasses : classes.length > 0 ? ofLabels : ofNumber;
  return { ...facts, ...DEFAULTS, ...of(facts) };
}
