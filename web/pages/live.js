import { html } from "../draw/dom.js";
import { needsToken } from "./trouble.js";

const LEAST_PAUSE_MS = 1000;

// Calls `refresh()` again and again while the page is in view, until the `visit` ends. Gives an
// element that says when what is shown has gone stale.
export function keepFresh(visit, refresh) {
  const stale = html("p", { class: "warning", role: "alert", hidden: true });
  const round = async () => {
    if (visit.ended) return;
    const start = performance.now();
    try {
      if (!document.hidden) await refresh();
      stale.hidden = true;
    } catch (error) {
      if (needsToken(error) || error.code === "not_found") return visit.reload();
      stale.textContent = `This is out of date: ${error.message}. It will go on by itself once the server answers.`;
      stale.hidden = false;
    }
    // A slow server is asked less often.
    setTimeout(round, Math.max(LEAST_PAUSE_MS, Math.min(10_000, 5 * (performance.now() - start))));
  };
  setTimeout(round, LEAST_PAUSE_MS);
  return stale;
}
