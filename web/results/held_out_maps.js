// The heat maps that an evaluation kept.

import { button, html, put } from "../draw/dom.js";
import { BagBrowser } from "../maps/bag_browser.js";
import { evidenceView } from "../maps/evidence_view.js";
import { statusSentence } from "./task.js";

// `maps` has `has(bagId)`, `load(bagId)`, which may promise its milserve.v1.HeatMap, and perhaps `thumbnailOf`.
// Gives a `node` and `goTo(bagId)`, if there is any map.
export function heldOutMaps({ report: { heatMaps }, task, firstRepeat }, maps) {
  const kept = heatMaps ? firstRepeat.filter(({ bagId }) => maps.has(bagId)) : [];
  if (kept.length === 0) return {};
  const scales = { scores: { low: heatMaps.leastScore ?? 0, high: heatMaps.mostScore ?? 0, holds: "all bags of this evaluation" } };
  const open = async (bag, parent) => {
    const answer = html("p", { class: "answer" }, `${task.sentence(bag.answer)} True: ${task.truth(bag.answer)}.`);
    if (bag.answer.status) answer.append(` ${statusSentence(bag.answer, task)}`);
    put(parent, answer, html("p", { class: "loading", role: "status" }, "Loading the heat map\u2026"));
    try {
      const map = await maps.load(bag.id);
      if (parent.isConnected) put(parent, answer, evidenceView({ map, task, scales, thumbnailOf: maps.thumbnailOf }));
    } catch (error) {
      put(parent, answer, html("p", { class: "warning", role: "alert" }, `The heat map did not load: ${error.message}`),
        button("Try again", () => open(bag, parent)));
    }
  };
  const browser = new BagBrowser(open);
  browser.show(kept.map((answer) => {
    const rank = task.rank(answer, heatMaps.className);
    const [brief, truth] = [task.brief(answer), task.truth(answer)];
    return { id: answer.bagId, answer, rank, rankText: task.rankText(rank), brief: brief === truth ? brief : `${brief && `${brief}; `}true: ${truth}` };
  }), task.rankName(heatMaps.className));
  return {
    node: browser.node,
    goTo: (bagId) => browser.goTo(bagId),
    ids: new Set(kept.map(({ bagId }) => bagId)),
  };
}
