// The data in a report, which client/report/pages.cc wrote. What belongs to one bag or slide is in
// an element of its own, and is parsed only when it is shown.

import { html, put } from "../draw/dom.js";
import { prepareForPrinting } from "../draw/print.js";

export const embedded = (id) => JSON.parse(document.getElementById(`data-${id}`).textContent);

export const report = embedded("report");

// The long lists of a milserve.v1.HeatMap.
export const listsOf = (bag, map) => ({ ...embedded(`values-${bag}-${map}`), details: embedded(`details-${bag}`) });

export function thumbnailOf(slideId) {
  const index = embedded("thumbnails").slides.indexOf(slideId);
  return index < 0 ? undefined : embedded(`thumbnail-${index}`);
}

export function showReport(title, ...parts) {
  document.title = `${title} \u00b7 milserve`;
  put(document.querySelector("main"), html("h1", {}, title), parts);
  prepareForPrinting();
}
