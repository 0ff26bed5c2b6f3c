// What a style sheet cannot do for printing: unfold long lists, and shrink wide tables to the paper.

// In CSS pixels, within the margins of A4 and of Letter.
const PAPER_WIDTH = 680;
// Each doubles a list.
const MOST_PRESSES = 7;

export function prepareForPrinting() {
  addEventListener("beforeprint", () => {
    for (const more of document.querySelectorAll(".more")) {
      for (let press = 0; press < MOST_PRESSES && !more.hidden; press++) more.click();
    }
    // Tables are measured as they will be printed.
    document.body.classList.add("printing");
    const tables = [...document.querySelectorAll("table")];
    for (const table of tables) table.style.zoom = "";
    const widths = tables.map((table) => table.offsetWidth);
    tables.forEach((table, i) => (table.style.zoom = widths[i] > PAPER_WIDTH ? (0.95 * PAPER_WIDTH) / widths[i] : ""));
  });
  addEventListener("afterprint", () => {
    document.body.classList.remove("printing");
    for (const table of document.querySelectorAll("table")) table.style.zoom = "";
  });
}
