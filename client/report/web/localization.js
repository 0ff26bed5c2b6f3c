// The localization report: bags by their answer on the left, and the chosen one's evidence on the right.

const LISTED_BAGS = 500;
const BEST_INSTANCES = 10;
const FRAMED_INSTANCES = 3;
const VIEWS = {
  scores: { name: "Instance score", meaning: (unit) => `What each instance alone shows, in ${unit}.` },
  contributions: { name: "Signed contribution", meaning: (unit) => `What each instance added to this bag's score, in ${unit}.` },
  flags: { name: "Flagged", meaning: () => "About 5% of the bags that lack it have any instance above the cut-off." },
};
let view = "scores";
// Which of each bag's explanations shows. There are several where the page has one for each label.
let shown = 0;

const explanation = (bag) => bag.explanations[shown];
const signed = (number) => (Math.abs(number) < 1e-12 ? "0" : (number > 0 ? "+" : "") + Number(number.toPrecision(3)));
const scoreText = data.task === "regression" ? measured : signed;
const probabilityOf = (bag) => bag.probabilities[data.classes.indexOf(explanation(bag).class_name)];

// For each task: what ranks the bags and its name, a bag's answer in brief and in full, and the ends of the legend.
const byProbability = (noun, brief) => ({
  rank: probabilityOf,
  rankName: (target) => `the probability of ${target === undefined ? `the most probable ${noun}` : `${noun} ${target}`}`,
  brief,
  answer: (bag, target) => `Predicted: ${brief(bag)}. The probability of ${noun} ${target} is ${fixed(probabilityOf(bag))}`,
  ends: (target) => ["against", `for ${noun} ${target}`],
});
const TASK = {
  classes: byProbability("class", (bag) => bag.label),
  multilabel: byProbability("label", (bag) => bag.labels.join(", ") || "no label"),
  regression: {
    rank: (bag) => bag.value,
    rankName: (target) => `the predicted ${target}`,
    brief: () => "",
    answer: (bag, target) => `Predicted ${target}: ${measured(bag.value)}, with a 90% interval of ${bag.interval.map(measured).join(" to ")}`,
    ends: (target) => ["lower", `higher ${target}`],
  },
  survival: {
    rank: (bag) => bag.risk,
    rankName: () => "their risk",
    brief: () => "",
    answer: (bag, target) => `The risk is ${fixed(bag.risk)}, and the median ${target} is ` +
      ("median_time" in bag ? measured(bag.median_time) : "not reached"),
    ends: () => ["a later event", "a sooner event"],
  },
}[data.task];

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

function bestRows(values) {
  const best = [];
  values.forEach((value, row) => {
    if (best.length === BEST_INSTANCES && value <= values[best.at(-1)]) return;
    best.push(row);
    best.sort((a, b) => values[b] - values[a]);
    best.length = Math.min(best.length, BEST_INSTANCES);
  });
  return best;
}

// From -1 to 1 on a scale that all bags of the report share.
const shareOf = (value, { low, centre, high }) => (value - centre) / (value < centre ? centre - low : high - centre);

function legend(scale, ends, text, cutOff) {
  const stops = [-1, 0, 1].map((share) => `rgb(${diverging(share)})`);
  const ticks = (...texts) => html("div", { class: "ticks note" }, texts.map((one) => html("span", {}, one)));
  const marked = cutOff !== undefined;
  return [
    ticks(...ends),
    html("div", { class: "ramp", style: `background: linear-gradient(to right, ${stops})` },
      marked ? html("div", { class: "cut-off", style: `left: ${50 + 50 * shareOf(cutOff, scale)}%` }) : []),
    ticks(...[scale.low, scale.centre, scale.high].map(text)),
    note(`One scale for all bags.${marked ? ` The mark is the cut-off for flags, ${signed(cutOff)}.` : ""}`),
  ];
}

class BagView {
  constructor(bag, parent) {
    const why = explanation(bag);
    Object.assign(this, { bag, why, hasFlags: "flag_above" in why });
    if (view === "flags" && !this.hasFlags) view = "scores";
    this.values = { scores: unpack(why.scores), contributions: unpack(why.contributions) };
    this.coords = unpack(bag.coords);
    this.readout = html("p", { id: "readout", class: "note" });
    this.legend = html("div", { id: "legend" });
    this.best = html("div");
    parent.replaceChildren();
    fill(parent, {}, [
      html("h2", {}, bag.bag_id),
      html("p", {}, `${TASK.answer(bag, why.class_name)}. In ${why.unit}, the score is ${scoreText(why.score)}, ` +
        `from a base of ${scoreText(why.base)} and ${count(bag.rows, "instance")}` +
        (this.hasFlags ? `, with ${count(why.flags, "flag")}.` : ".")),
      warnings(bag.warnings),
      html("div", { id: "controls", class: "row" }, html("div", {}, this.switches()), this.legend),
      html("div", { class: "row" }, this.figures(parent.clientWidth - 4)),
      this.readout,
      html("div", { class: "row" }, this.best, this.covariates(), this.concepts()),
    ]);
    this.draw();
  }

  switches() {
    return Object.entries(VIEWS).filter(([key]) => key !== "flags" || this.hasFlags).map(([key, { name }]) => {
      const change = () => {
        view = key;
        this.draw();
      };
      const input = html("input", { type: "radio", name: "view", value: key, change });
      input.checked = key === view;
      return html("label", {}, input, " ", name);
    });
  }

  figures(width) {
    const slides = this.bag.slides.length > 0 ? this.bag.slides : [{ first: 0, rows: this.bag.rows }];
    const each = slides.length > 1 && width > 700 ? width / 2 - 24 : width;
    const pointed = (row) => row >= 0 && this.describe(row);
    this.maps = slides.map((slide) => {
      const layout = this.coords.length > 0 ? slideLayout(slide, this.coords) : stripLayout(slide.rows, each);
      return new HeatMap(layout, slide.first, each, Math.max(420, innerHeight - 330), pointed);
    });
    return this.maps.map((map, i) =>
      html("figure", { class: "map" }, slides.length > 1 ? html("h3", {}, slides[i].id) : [], map.canvas));
  }

  name(row) {
    const parts = [this.bag.ids[row] ?? `#${row}`];
    if (this.bag.slides.length > 1) parts.push(`on ${this.bag.slides.findLast((slide) => slide.first <= row).id}`);
    if (this.coords.length > 0) {
      parts.push(`at (${[0, 1].map((axis) => Number(this.coords[2 * row + axis].toPrecision(7))).join(", ")})`);
    }
    return parts.join(" ");
  }

  describe(row) {
    this.readout.textContent = `${this.name(row)}: score ${scoreText(this.values.scores[row])}, ` +
      `contribution ${signed(this.values.contributions[row])}${this.isFlagged(row) ? ", flagged" : ""}`;
  }

  isFlagged(row) {
    return this.values.scores[row] > this.why.flag_above;
  }

  // A table row that frames its instance on the map.
  linkedRow(row, cells) {
    const point = () => {
      this.describe(row);
      for (const map of this.maps) map.show([row]);
    };
    return tableRow(cells, { class: "linked", tabindex: 0, pointerenter: point, focus: point });
  }

  covariates() {
    const rows = this.why.covariate_terms.map((term) => tableRow([term.name, signed(term.contribution)]));
    return rows.length === 0 ? [] : section("Covariates", table("covariates", ["Covariate", "Part of the base"], rows));
  }

  concepts() {
    const rows = this.why.matches.map((match) => this.linkedRow(match.instance,
      [`member ${match.member}, #${match.point}`, signed(match.contribution), this.name(match.instance), fixed(match.distance)]));
    return rows.length === 0 ? []
      : section("Strongest concepts", table("concepts", ["Concept", "Effect", "Nearest instance", "Distance"], rows));
  }

  draw() {
    const kind = view === "flags" ? "scores" : view;
    const [values, scale, cutOff] = [this.values[kind], data.scales[kind], this.why.flag_above];
    const best = bestRows(values);
    const framed = best.slice(0, FRAMED_INSTANCES).filter((row) => values[row] > (view === "flags" ? cutOff : scale.centre));
    for (const map of this.maps) {
      map.paint(values, (value) => diverging(view === "flags" ? Number(value > cutOff) : shareOf(value, scale)));
      map.show(framed);
    }
    const ends = TASK.ends(this.why.class_name);
    this.legend.replaceChildren(...(view === "flags" ? [note(`Orange instances score above ${signed(cutOff)}.`)]
      : view === "scores" ? legend(scale, ends, scoreText, cutOff) : legend(scale, ends, signed)));
    this.readout.textContent = `${VIEWS[view].meaning(this.why.unit)} ${framed.length > 0 ? "The highest are framed. " : ""}` +
      "Point at an instance or a table row to read it." +
      (this.maps.some((map) => map.magnification > 1) ? " Click the map to zoom in and out." : "");
    const rows = best.map((row) => this.linkedRow(row, [this.name(row), scoreText(this.values.scores[row]),
      signed(this.values.contributions[row]), ...(this.hasFlags ? [this.isFlagged(row) ? "yes" : "no"] : [])]));
    this.best.replaceChildren(section("Best instances",
      table("best", ["Instance", "Score", "Contribution", ...(this.hasFlags ? ["Flagged"] : [])], rows)));
  }
}

function main() {
  const bags = [...data.bags];
  const about = note("");
  const list = html("div", { id: "bags" });
  const detail = html("main", { id: "detail" });
  let chosen;
  const button = (bag) => html("button", {
    title: bag.bag_id,
    ...(bag === chosen ? { "aria-current": "true" } : {}),
    click: ({ currentTarget }) => {
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      currentTarget.setAttribute("aria-current", "true");
      chosen = bag;
      new BagView(bag, detail);
    },
  }, html("span", { class: "id" }, bag.bag_id), html("span", { class: "note" }, TASK.brief(bag)),
  html("span", { class: "probability" }, (data.task === "regression" ? measured : fixed)(TASK.rank(bag))));
  const filter = () => {
    const found = bags.filter((bag) => bag.bag_id.toLowerCase().includes(search.value.toLowerCase()));
    list.replaceChildren(...found.slice(0, LISTED_BAGS).map(button));
    const rest = () => fill(list, {}, found.slice(list.children.length, list.children.length + LISTED_BAGS).map(button));
    list.onscroll = () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && rest();
  };
  const search = html("input", { type: "search", placeholder: "Find a bag", "aria-label": "Find a bag", input: filter });
  const targets = bags[0].explanations.map((one) => one.class_name);
  const show = () => {
    shown = choice.selectedIndex;
    bags.sort((a, b) => TASK.rank(b) - TASK.rank(a) || explanation(b).score - explanation(a).score);
    const same = bags.every((bag) => explanation(bag).class_name === targets[shown]);
    about.textContent = `Model ${data.model.name}:${data.model.version}. ${count(bags.length, "bag")}, by ` +
      `${TASK.rankName(same ? targets[shown] : undefined)}.` +
      (data.task === "multilabel" && targets.length < data.classes.length ? " For another label, run localize with --target." : "");
    chosen ??= bags[0];
    filter();
    new BagView(chosen, detail);
  };
  const choice = html("select", { id: "target", "aria-label": "Label", change: show }, targets.map((name) => html("option", {}, name)));
  document.body.append(html("h1", {}, "Where the evidence lies"), about,
    html("div", { id: "layout" }, html("nav", {}, targets.length > 1 ? choice : [], search, list), detail));
  show();
}

main();
