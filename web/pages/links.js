// Links between the pages, and the badges beside them.

import { html } from "../draw/dom.js";
import { modelText } from "../draw/text.js";

const link = (text, ...path) => html("a", { href: `#/${path.filter(Boolean).map(encodeURIComponent).join("/")}` }, text);

export const jobLink = (id) => link(id, "jobs", id);
// Without a version, to the one that serves.
export const modelLink = (id, text = modelText(id)) => link(text, "models", id.name, id.version);
export const badge = (word) => html("span", { class: `state ${word}` }, word);
