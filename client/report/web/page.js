// What both reports use. Users' text enters the page only as text nodes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);
const warnings = (texts) => texts.map((text) => html("p", { class: "warning" }, text));
const section = (title, ...children) => html("section", {}, html("h2", {}, title), ...children);
const fixed = (number) => (number === undefined ? "\u2013" : number.toFixed(3));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// For a number in the user's unit, whose size may be any.
const measured = (number) =>
  (number === undefined || Math.abs(number) >= 0.1 ? fixed(number) : String(Number(number.toPrecision(3))));

function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  return { low, size: values.reduce((a, b) => Math.max(a, b)) - low };
}

function tableRow(cells, attributes = {}) {
  const cell = (text) => html("td", /^[-+\d.e]+( to [-+\d.e]+)?$/.test(text) ? { class: "number" } : {}, text);
  return html("tr", attributes, cells.map(String).map(cell));
}

function table(id, names, rows) {
  const head = html("thead", {}, html("tr", {}, names.map((name) => html("th", {}, name))));
  return html("div", { class: "scroll" }, html("table", { id }, head, html("tbody", {}, rows)));
}

// Blue through white to orange for a share from -1 to 1: no common colour blindness confuses the ends.
function diverging(share) {
  const end = share < 0 ? [33, 102, 172] : [179, 88, 6];
  return end.map((channel) => Math.round(247 + (channel - 247) * Math.min(1, Math.abs(share))));
}
