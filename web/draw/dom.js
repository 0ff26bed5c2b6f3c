// Makes elements. Users' text enters a page only as text nodes and attribute values, never as markup.

// An attribute that is a function listens to the event of that name. Children may be nested in
// arrays, and those that are false, undefined or empty are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces what `node` holds.
export function put(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

export const note = (...children) => html("p", { class: "note" }, children);
export const code = (text) => html("code", {}, text);
export const row = (...children) => html("div", { class: "row" }, children);
export const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
export const button = (text, click, attributes = {}) => html("button", { type: "button", click, ...attributes }, text);
export const warnings = (texts = []) => [...new Set(texts)].map((text) => html("p", { class: "warning" }, text));

// From pairs of a name and a value. Those without a value are left out.
export const facts = (id, pairs) => html("dl", { id, class: "facts" },
  pairs.filter(([, value]) => value).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));

// Calls `chosen(index)` now, and whenever the choice changes. There is no control for a single name.
export function choice({ id, label, names, first = 0 }, chosen) {
  const select = html("select", { id, change: () => chosen(select.selectedIndex) }, names.map((name) => html("option", {}, name)));
  select.selectedIndex = first;
  chosen(first);
  return names.length > 1 && html("label", { class: "choice" }, label, select);
}

// Tells `resized` the width of the element that it is put in. It has no height, so that what is
// drawn in answer cannot set it off again.
export function ruler(resized) {
  const node = html("div");
  new ResizeObserver(() => node.clientWidth > 0 && resized(node.clientWidth)).observe(node);
  return node;
}

// A guess at the width of a figure that is not on the page yet.
export const pageWidth = () => document.documentElement.clientWidth - 32;
