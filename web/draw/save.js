// Saving a figure as SVG or PNG, and its numbers as CSV.

import { drawing, text } from "./chart.js";
import { button, html, svg } from "./dom.js";

// Four times the size on screen is 384 dots to the inch. Browsers refuse much larger canvases.
const PNG_SCALE = 4;
const PNG_MOST_PIXELS = 16_000_000;

function download(name, extension, blob) {
  const href = URL.createObjectURL(blob);
  const stem = name.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
  html("a", { href, download: `${[...stem].slice(0, 100).join("") || "figure"}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// As client/report/csv_writer.cc: text that a spreadsheet would run gets an apostrophe.
function csvCell(value) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  const cell = String(value ?? "");
  const guarded = /^\s*[=+\-@]/.test(cell) && !/^\s*[+-]?(\d*\.)?\d+(e[+-]?\d+)?$/i.test(cell) ? `'${cell}` : cell;
  return /[,;\t"\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function csvFile(rows) {
  const lines = Array.from(rows, (cells) => `${cells.map(csvCell).join(",")}\n`);
  // Without a byte order mark, Excel misreads all but ASCII.
  return new Blob([lines.some((line) => /[^\0-\x7f]/.test(line)) ? "\ufeff" : "", lines.join("")], { type: "text/csv" });
}

// `node` on white, under its title.
function sheet(title, node) {
  const { width, height } = node.viewBox.baseVal;
  return drawing(width + 24, height + 48, svg("rect", { width: "100%", height: "100%", fill: "#fff" }),
    text(12, 24, title, { anchor: "start", room: 0.9 * width, "font-weight": "bold" }),
    svg("g", { transform: "translate(12 36)" }, [...node.children]));
}

const markupOf = (node) => `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(node)}\n`;

async function pngFile(node) {
  const { width, height } = node.viewBox.baseVal;
  const scale = Math.min(PNG_SCALE, Math.sqrt(PNG_MOST_PIXELS / width / height));
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(markupOf(node))}` });
  await image.decode();
  const canvas = html("canvas", { width: Math.round(width * scale), height: Math.round(height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// `picture()`, if there is one, draws an SVG element afresh. `rows()` gives arrays of cells, the header first.
export function saveButtons({ title, picture, rows }) {
  const save = (kind, file) => button(kind.toUpperCase(), async () => download(title, kind, await file()),
    { "aria-label": `Save ${title} as ${kind.toUpperCase()}`, "data-save": kind });
  return html("span", { class: "tools" },
    picture && save("svg", () => new Blob([markupOf(sheet(title, picture()))], { type: "image/svg+xml" })),
    picture && save("png", () => pngFile(sheet(title, picture()))),
    save("csv", () => csvFile(rows())));
}
