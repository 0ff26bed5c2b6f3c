// The mistakes in an evaluation of classes.

import { note, row } from "../draw/dom.js";
import { numbers, table, words } from "../draw/table.js";
import { fixed } from "../draw/text.js";
import { confusionMatrix } from "./confusion.js";

const WRONG_BAGS = 20;

// A bag that is tested in several repeats is listed once, with its worst answer.
function wrongBags({ task, predictions, bagColumn }) {
  const confidence = ({ probabilities, predictedClass = 0 }) => probabilities[predictedClass];
  const bags = new Map();
  for (const one of predictions) {
    const bag = bags.get(one.bagId) ?? { bagId: one.bagId, tested: 0, wrong: 0 };
    bags.set(one.bagId, bag);
    bag.tested += 1;
    if ((one.predictedClass ?? 0) === (one.trueClass ?? 0)) continue;
    bag.wrong += 1;
    if (!bag.worst || confidence(one) > confidence(bag.worst)) bag.worst = one;
  }
  const rows = [...bags.values()].filter((bag) => bag.worst).sort((a, b) => confidence(b.worst) - confidence(a.worst)).slice(0, WRONG_BAGS);
  return rows.length === 0 ? note("No bag was wrong.") : table({ id: "wrong", title: "Most confidently wrong", rows, columns: [
    bagColumn,
    words("True", ({ worst }) => task.truth(worst)),
    words("Predicted", ({ worst }) => task.brief(worst)),
    numbers("Probability", ({ worst }) => confidence(worst), fixed),
    predictions.length > bags.size && words("Tests wrong", ({ wrong, tested }) => `${wrong} of ${tested}`),
  ] });
}

export const classMistakes = (evaluation) => row(confusionMatrix(evaluation.report.classes, evaluation.report.confusion), wrongBags(evaluation));
