import { html } from "./dom.js";
import { count, whole } from "./text.js";

const folded = (text) => text.normalize("NFKC").toLowerCase();

// A search field that ignores letter case and surrounding spaces, and says how much it found.
export class Search {
  // `textOf(item)` is what is searched. `changed()` is called when the user has typed.
  constructor(noun, textOf, changed) {
    Object.assign(this, { noun, textOf });
    this.input = html("input", { type: "search", placeholder: `Find a ${noun}`, "aria-label": `Find a ${noun}`, input: changed });
    this.status = html("p", { class: "note", role: "status" });
    this.node = html("div", { class: "search" }, this.input, this.status);
  }

  filter(items) {
    const wanted = this.input.value.trim();
    const key = folded(wanted);
    const found = key ? items.filter((item) => folded(this.textOf(item)).includes(key)) : items;
    const all = count(items.length, this.noun);
    const words = !key ? all : found.length > 0 ? `${whole(found.length)} of ${all}`
      : `No ${this.noun} matches \u201c${wanted}\u201d. Try a part of it, or clear the search.`;
    // A screen reader would read out the same words again.
    if (this.status.textContent !== words) this.status.textContent = words;
    return found;
  }
}
