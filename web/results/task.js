// How each task speaks of its answers. An answer is a milserve.v1.BagPrediction or HeldOutPrediction.

import { fixed, listText, measured } from "../draw/text.js";

// What classes and labels share. `target` is the name of one of them.
const byProbability = (noun, classes) => ({
  rank: (answer, target) => (target === undefined ? Math.max(...answer.probabilities) : answer.probabilities[classes.indexOf(target)]),
  rankName: (target) => `the probability of ${target ?? `the likeliest ${noun}`}`,
  rankText: fixed,
  ends: (target) => ["against", `for ${target}`],
  unit: () => "log-odds",
});

function ofClasses({ classes }) {
  const brief = (answer) => answer.label ?? classes[answer.predictedClass ?? 0];
  const chance = (probability) => (probability > 0.999 ? "above 0.999" : `of ${fixed(probability)}`);
  return {
    ...byProbability("class", classes),
    // Probabilities are the softmax of the scores, so with more than two no score is a log-odds.
    unit: () => (classes.length > 2 ? "logits" : "log-odds"),
    brief,
    sentence: (answer) => `Predicted: ${brief(answer)}, with a probability ${chance(answer.probabilities[classes.indexOf(brief(answer))])}.`,
    truth: ({ trueClass = 0 }) => classes[trueClass],
  };
}

function ofLabels({ classes }) {
  const named = (holds) => listText(classes.filter((_, i) => holds(i))) || "no label";
  const brief = (answer) => named((i) => answer.predictedLabels?.[i] ?? answer.labels?.includes(classes[i]));
  return {
    ...byProbability("label", classes),
    brief,
    sentence: (answer) => `Predicted: ${brief(answer)}.`,
    truth: ({ truth }) => named((i) => truth[i] === 1) + (truth.includes("NaN") ? " (some unknown)" : ""),
  };
}

const ofMeasurement = ({ names: [name] }) => ({
  rank: (answer) => answer.value,
  rankName: () => `the predicted ${name}`,
  rankText: measured,
  ends: () => ["lower", `higher ${name}`],
  unit: () => `units of ${name}`,
  brief: () => "",
  sentence: ({ value, interval }) => `Predicted ${name}: ${measured(value)}, with a 90% interval of ${interval.map(measured).join(" to ")}.`,
  truth: ({ truth }) => measured(truth[0]),
});

const ofSurvival = () => ({
  rank: (answer) => answer.risk,
  rankName: () => "the risk",
  rankText: fixed,
  ends: () => ["a later event", "a sooner event"],
  unit: () => "log hazard",
  brief: () => "",
  sentence: ({ risk }) => `The risk is ${fixed(risk)}: a hazard ${measured(Math.exp(risk))} times that of a typical training bag.`,
  truth: ({ truth: [time, event] }) => `${event ? "event" : "censored"} at ${Number(time.toPrecision(6))}`,
});

const TASKS = { TASK_CLASSES: ofClasses, TASK_MULTILABEL: ofLabels, TASK_REGRESSION: ofMeasurement, TASK_SURVIVAL: ofSurvival };

// How far an answer that has a status can be trusted.
export function statusSentence({ status, novelty, possible = [] }, { kind }) {
  const doubt = status === "uncertain" ? `: ${kind === "TASK_CLASSES" ? "it cannot rule out" : "it cannot decide"} ${listText(possible)}` : "";
  return `Status: ${status}${possible.length > 0 ? doubt : ""}. It is more unusual than ${Math.floor(100 * novelty)}% of held-out training bags.`;
}

// From any message with an `outcome` and `classes`.
export function taskOf({ outcome = {}, classes = [] }) {
  const facts = { kind: outcome.task ?? "TASK_CLASSES", names: [], ...outcome, classes };
  return { ...facts, ...TASKS[facts.kind](facts) };
}
