// The evidence in one bag: a heat map for each slide, their controls, and the instances that matter most.

import { extent } from "../draw/axis.js";
import { scaleOver } from "../draw/colour.js";
import { button, html, note, put, row } from "../draw/dom.js";
import { numbers, table, words } from "../draw/table.js";
import { capital, count, fixed, measured, percent, signed, whole } from "../draw/text.js";
import { byFlag, byValue } from "./colourings.js";
import { HeatMap } from "./heat_map.js";
import { Instances, bestRows } from "./instances.js";

const BEST_INSTANCES = 10;
const FRAMED_INSTANCES = 3;
const VIEW_NAMES = { scores: "Instance score", contributions: "Contribution", flags: "Flagged" };

// What the user chose holds for the next bag too.
const chosen = { view: "scores", opacity: 0.5, framing: true };

class EvidenceView {
  constructor({ map, task, scales, thumbnailOf = () => undefined }) {
    const instances = new Instances(map);
    Object.assign(this, { map, task, scales, instances, meaning: note(), best: html("div") });
    const slides = instances.slides.filter((slide) => slide.rows > 0);
    const thumbnails = slides.map((slide) => (instances.placed ? thumbnailOf(slide.id) : undefined));
    this.overPicture = thumbnails.some(Boolean);
    this.#colour();
    this.maps = slides.map((slide, i) => new HeatMap({ instances, slide, thumbnail: thumbnails[i], look: this.#look(),
      title: `Heat map of ${slide.id} for ${map.className}` }));
  }

  parts() {
    const { score = 0, base = 0, className } = this.map;
    const { rows, flagging } = this.instances;
    return [
      html("p", { id: "score" }, `In ${this.task.unit(className)}, the score for ${className} is ${measured(score)}: a base of ${measured(base)} plus the ` +
        `contributions of ${count(rows, "instance")}.${flagging ? ` Flagged: ${whole(this.instances.countFlags())}.` : ""}`),
      this.#controls(), this.meaning,
      html("div", { class: "maps" }, this.maps.map((map) => map.node)),
      row(this.best, this.#types(), this.#covariates(), this.#concepts()),
    ];
  }

  get #view() {
    return chosen.view === "flags" && !this.instances.flagging ? "scores" : chosen.view;
  }

  #colour() {
    const { scores, contributions, flagAbove, flagging, typed, typeColumn } = this.instances;
    const [unit, ends] = [this.task.unit(this.map.className), this.task.ends(this.map.className)];
    const cutOff = this.map.evidence === "EVIDENCE_KIND_PROPORTION"
      ? "A proportion decides. The instances above the cut-off make up that population, which every bag may hold."
      : "About 5% of the bags that lack the outcome have any instance above the cut-off.";
    if (this.#view === "flags") {
      this.colouring = byFlag(scores, flagAbove, this.overPicture);
      this.meaning.textContent = cutOff;
    } else {
      const [values, name, meaning] = this.#view === "scores"
        ? [scores, "Instance score", `What each instance alone shows. ${flagging ? cutOff : ""}`]
        : [contributions, "Contribution", "What each instance added to this bag's score, or took from it."];
      const { low, high, holds } = this.scales[this.#view] ?? { ...extent(values), holds: "this bag alone" };
      const marked = this.#view === "scores" ? flagAbove : undefined;
      const scale = scaleOver(Math.min(low, marked ?? 0), Math.max(high, marked ?? 0));
      this.colouring = byValue(values, { name: `${name} (${unit})`, scale, ends, cutOff: marked });
      this.meaning.textContent = `${meaning} The colour scale holds for ${holds}.`;
    }
    this.bestRows = bestRows(this.colouring.values, BEST_INSTANCES);
    put(this.best, this.#linkedTable({ id: "best", title: "Highest instances", rows: this.bestRows }, (at) => at, [
      typed && words(typeColumn, (at) => this.instances.type(at)),
      numbers("Score", (at) => scores[at], signed),
      numbers("Contribution", (at) => contributions[at], signed),
      flagging && words("Flagged", (at) => (this.instances.flagged(at) ? "yes" : "no")),
    ]));
  }

  #look() {
    const { colouring } = this;
    const framed = this.bestRows.slice(0, chosen.framing ? FRAMED_INSTANCES : 0).filter((at) => colouring.values[at] > colouring.framedAbove);
    return { colouring, framed, opacity: chosen.opacity };
  }

  #controls() {
    const set = (choice) => {
      Object.assign(chosen, choice);
      if (choice.view) this.#colour();
      for (const map of this.maps) map.restyle(this.#look());
    };
    const fade = ({ target }) => {
      chosen.opacity = target.value / 100;
      for (const map of this.maps) map.fade(chosen.opacity);
    };
    const views = Object.entries(VIEW_NAMES).filter(([view]) => view !== "flags" || this.instances.flagging).map(([view, name]) =>
      html("label", {}, html("input", { type: "radio", name: "view", value: view, checked: view === this.#view, change: () => set({ view }) }), name));
    return html("div", { class: "controls" },
      html("span", { class: "switch", role: "radiogroup", "aria-label": "Colour by" }, views),
      this.overPicture && html("label", {}, "Opacity", html("input", { id: "opacity", type: "range", min: 0, max: 100, step: 5,
        value: Math.round(100 * chosen.opacity), input: fade })),
      html("label", {}, html("input", { type: "checkbox", checked: chosen.framing, change: ({ target }) => set({ framing: target.checked }) }),
        "Frame the highest"));
  }

  // Its first column names the instance `rowOf(item)`, and leads to it on the map.
  #linkedTable(layout, rowOf, columns) {
    const reveal = (item, closeUp) => () => this.maps.forEach((map) => map.reveal(rowOf(item), closeUp));
    const link = (name, item) => button(name, reveal(item, true), { class: "link", focus: reveal(item, false) });
    return table({ ...layout, attributes: (item) => ({ pointerenter: reveal(item, false) }),
      columns: [words("Instance", (item) => this.instances.name(rowOf(item)), link), ...columns] });
  }

  #types() {
    const { typed, types, typeNames, typeColumn, scores, rows, flagging } = this.instances;
    if (!typed) return false;
    const sums = typeNames.map((name) => ({ name, size: 0, score: 0, flags: 0 }));
    types.forEach((type, at) => {
      sums[type].size += 1;
      sums[type].score += scores[at];
      sums[type].flags += this.instances.flagged(at);
    });
    const mean = ({ score, size }) => score / size;
    return table({ id: "bag-types", title: `By ${typeColumn}`, rows: sums.filter(({ size }) => size > 0).sort((a, b) => mean(b) - mean(a)),
      columns: [words(typeColumn, ({ name }) => name), numbers("Instances", ({ size }) => size), numbers("Share", ({ size }) => size / rows, percent),
        numbers("Mean score", mean, signed), flagging && numbers("Flagged", ({ flags }) => flags)] });
  }

  #covariates() {
    const { covariateTerms: rows } = this.map;
    return rows && table({ id: "covariates", title: "Covariates", rows,
      columns: [words("Covariate", ({ name }) => name), numbers("Part of the base", ({ contribution = 0 }) => contribution, signed)] });
  }

  #concepts() {
    const { matches: rows } = this.map;
    return rows && this.#linkedTable({ id: "concepts", title: "Nearest to the strongest concepts", rows }, ({ instance = 0 }) => instance, [
      words("Concept", ({ member = 0, point = 0 }) => `member ${member}, #${point}`, capital),
      numbers("Effect", ({ contribution = 0 }) => contribution, signed),
      numbers("Distance", ({ distance = 0 }) => distance, fixed),
    ]);
  }
}

// `map` is a milserve.v1.HeatMap, perhaps with the `matches` and `covariateTerms` of a BagLocalization.
// `scales` may have, for `scores` and `contributions`, a `low`, a `high`, and what it `holds` for, in words.
// `thumbnailOf(slideId)` gives what HeatMap takes.
export const evidenceView = (options) => new EvidenceView(options).parts();
