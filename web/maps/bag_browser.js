// A list of bags to search, beside the one that is open.

import { button, html, put } from "../draw/dom.js";
import { Search } from "../draw/search.js";
import { moreButton, updateMoreButton } from "../draw/table.js";

const PAGE_BAGS = 200;
const KEY_STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };

export class BagBrowser {
  #limit = PAGE_BAGS;

  // `open(bag, parent)` fills the empty element `parent`. It may take its time.
  constructor(open) {
    this.open = open;
    this.search = new Search("bag", (bag) => bag.id, () => this.#list());
    this.search.input.addEventListener("keydown", ({ key }) => key === "Enter" && this.list.firstChild?.click());
    this.list = html("div", { id: "bags", role: "group", "aria-label": "Bags", keydown: (event) => this.#move(event) });
    this.more = moreButton(() => {
      this.#limit *= 2;
      this.#list();
    });
    this.detail = html("div", { id: "detail" });
    this.order = html("p", { class: "note" });
    this.node = html("div", { class: "browser" }, html("div", { class: "bag-list" }, this.search.node, this.order, this.list, this.more), this.detail);
  }

  // `bags` have an `id`, a `rank` by which they are listed, its `rankText`, and a `brief` answer.
  show(bags, rankName) {
    this.bags = bags.sort((a, b) => b.rank - a.rank || (b.tieBreak ?? 0) - (a.tieBreak ?? 0));
    this.order.textContent = `By ${rankName}.`;
    this.#choose(this.bags.find((bag) => bag.id === this.chosen?.id) ?? this.bags[0]);
    this.#list();
  }

  // For a link from elsewhere on the page.
  goTo(id) {
    this.#choose(this.bags.find((bag) => bag.id === id));
    this.#list();
    this.detail.querySelector("h2").focus();
    this.detail.scrollIntoView();
  }

  #choose(bag) {
    this.chosen = bag;
    const parent = html("div");
    put(this.detail, html("h2", { tabindex: -1 }, bag.id), parent);
    this.open(bag, parent);
  }

  #list() {
    const found = this.search.filter(this.bags);
    this.listed = found.slice(0, this.#limit);
    const press = (bag) => () => {
      this.#choose(bag);
      this.#mark();
    };
    put(this.list, this.listed.map((bag) => button(
      [html("span", { class: "id" }, bag.id), html("span", { class: "rank" }, bag.rankText), html("span", { class: "note" }, bag.brief)], press(bag))));
    updateMoreButton(this.more, this.listed.length, found.length);
    this.#mark();
  }

  // The list is one stop for the Tab key.
  #mark() {
    const stop = Math.max(0, this.listed.indexOf(this.chosen));
    [...this.list.children].forEach((node, i) => {
      node.tabIndex = i === stop ? 0 : -1;
      node.setAttribute("aria-current", String(this.listed[i] === this.chosen));
    });
  }

  #move(event) {
    if (!Object.hasOwn(KEY_STEPS, event.key)) return;
    event.preventDefault();
    const nodes = [...this.list.children];
    const next = nodes[Math.max(0, Math.min(nodes.length - 1, nodes.indexOf(event.target) + KEY_STEPS[event.key]))];
    if (next === event.target) return;
    next.focus();
    next.click();
  }
}
