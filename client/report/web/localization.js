// The localization report: bags by probability on the left, and the chosen one's evidence on the right.

const LISTED_BAGS = 500;
const BEST_INSTANCES = 10;
const FRAMED_INSTANCES = 3;
const VIEWS = {
  scores: { name: "Instance score", meaning: "How strongly each instance alone shows the class, in log-odds." },
  contributions: { name: "Signed contribution", meaning: "What each instance added to this bag's log-odds." },
};
let view = "scores";

const probabilityOf = (bag) => bag.probabilities[data.classes.indexOf(bag.class)];
const signed = (number) => (Math.abs(number) < 1e-9 ? "0" : (number > 0 ? "+" : "") + Number(number.toPrecision(3)));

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

// White is 0. Each side is stretched to its own extreme, but a side with next to nothing stays pale.
function colourScale(values) {
  const { low, size } = extent(values);
  const least = Math.max(-low, low + size) / 4 || 1;
  const [below, above] = [Math.max(-low, least), Math.max(low + size, least)];
  return { below, above, colourOf: (value) => diverging(value / (value < 0 ? below : above)) };
}

function legend(scale, className) {
  const stops = [-1, 0, 1].map((share) => `rgb(${diverging(share)})`);
  const ticks = (...texts) => html("div", { class: "ticks note" }, texts.map((text) => html("span", {}, text)));
  return [
    ticks("against", `for class ${className}`),
    html("div", { class: "ramp", style: `background: linear-gradient(to right, ${stops})` }),
    ticks(signed(-scale.below), "0", signed(scale.above)),
  ];
}

class BagView {
  constructor(bag, parent) {
    this.bag = bag;
    this.values = { scores: unpack(bag.scores), contributions: unpack(bag.contributions) };
    this.coords = unpack(bag.coords);
    this.readout = html("p", { id: "readout", class: "note" });
    this.legend = html("div", { id: "legend" });
    this.best = html("div");
    parent.replaceChildren();
    fill(parent, {}, [
      html("h2", {}, bag.bag_id),
      html("p", {}, `Predicted: ${bag.label}. The probability of class ${bag.class} is ${fixed(probabilityOf(bag))}: ` +
        `log-odds ${signed(bag.score)}, from a base of ${signed(bag.base)} and ${count(bag.rows, "instance")}.`),
      warnings(bag.warnings),
      html("div", { id: "controls", class: "row" }, html("div", {}, this.switches()), this.legend),
      html("div", { class: "row" }, this.figures(parent.clientWidth - 4)),
      this.readout,
      html("div", { class: "row" }, this.best, this.concepts()),
    ]);
    this.draw();
  }

  switches() {
    return Object.entries(VIEWS).map(([key, { name }]) => {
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
    this.readout.textContent = `${this.name(row)}: score ${signed(this.values.scores[row])}, ` +
      `contribution ${signed(this.values.contributions[row])}`;
  }

  // A table row that frames its instance on the map.
  linkedRow(row, cells) {
    const point = () => {
      this.describe(row);
      for (const map of this.maps) map.show([row]);
    };
    return tableRow(cells, { class: "linked", tabindex: 0, pointerenter: point, focus: point });
  }

  concepts() {
    const rows = this.bag.matches.map((match) => this.linkedRow(match.instance,
      [`member ${match.member}, #${match.point}`, signed(match.contribution), this.name(match.instance), fixed(match.distance)]));
    return section("Strongest concepts", table("concepts", ["Concept", "Effect", "Nearest instance", "Distance"], rows));
  }

  draw() {
    const values = this.values[view];
    const scale = colourScale(values);
    const best = bestRows(values);
    const framed = best.slice(0, FRAMED_INSTANCES).filter((row) => values[row] > 0);
    for (const map of this.maps) {
      map.paint(values, scale.colourOf);
      map.show(framed);
    }
    this.legend.replaceChildren(...legend(scale, this.bag.class));
    this.readout.textContent = `${VIEWS[view].meaning} ${framed.length > 0 ? "The highest are framed. " : ""}` +
      "Point at an instance or a table row to read it." +
      (this.maps.some((map) => map.magnification > 1) ? " Click the map to zoom in and out." : "");
    const rows = best.map((row) => this.linkedRow(row,
      [this.name(row), signed(this.values.scores[row]), signed(this.values.contributions[row])]));
    this.best.replaceChildren(section("Best instances", table("best", ["Instance", "Score", "Contribution"], rows)));
  }
}

function main() {
  const bags = [...data.bags].sort((a, b) => probabilityOf(b) - probabilityOf(a) || b.score - a.score);
  const list = html("div", { id: "bags" });
  const detail = html("main", { id: "detail" });
  const button = (bag) => html("button", {
    title: bag.bag_id,
    click: ({ currentTarget }) => {
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      currentTarget.setAttribute("aria-current", "true");
      new BagView(bag, detail);
    },
  }, html("span", { class: "id" }, bag.bag_id), html("span", { class: "note" }, bag.label),
  html("span", { class: "probability" }, fixed(probabilityOf(bag))));
  const filter = (text) => {
    const found = bags.filter((bag) => bag.bag_id.toLowerCase().includes(text.toLowerCase()));
    list.replaceChildren(...found.slice(0, LISTED_BAGS).map(button));
    if (found.length > LISTED_BAGS) {
      const rest = () => fill(list, {}, found.slice(list.children.length, list.children.length + LISTED_BAGS).map(button));
      list.onscroll = () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && rest();
    } else {
      list.onscroll = null;
    }
  };
  const search = html("input", { type: "search", placeholder: "Find a bag", "aria-label": "Find a bag",
    input: () => filter(search.value) });
  const explained = new Set(bags.map((bag) => bag.class));
  document.body.append(
    html("h1", {}, "Where the evidence lies"),
    note(`Model ${data.model.name}:${data.model.version}. ${count(bags.length, "bag")}, by the probability of ` +
      `${explained.size === 1 ? `class ${bags[0].class}` : "the predicted class"}.`),
    html("div", { id: "layout" }, html("nav", {}, search, list), detail));
  filter("");
  list.firstChild.click();
}

main();
