// The parts of an evaluation of classes.

import { note, row, section } from "../draw/dom.js";
import { numbers, table, words } from "../draw/table.js";
import { fixed } from "../draw/text.js";
import { confusionMatrix } from "./confusion.js";
import { curvesSection } from "./curves.js";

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

export function classesParts(evaluation) {
  const { report: { classes, confusion }, predictions } = evaluation;
  const casesOf = (index) => predictions.map(({ probabilities, trueClass = 0, predictedClass = 0 }) =>
    ({ probability: probabilities[index], positive: trueClass === index, called: predictedClass === index }));
  return [
    curvesSection({ label: "Against the rest", names: classes, first: classes.length === 2 ? 1 : 0 }, casesOf),
    section("Mistakes", row(confusionMatrix(classes, confusion), wrongBags(evaluation))),
  ];
}
