// Charts as SVG.

const COLOURS = ["#2166ac", "#b35806"];
const UNIT_AXIS = { low: 0, high: 1, ticks: [0, 0.2, 0.4, 0.6, 0.8, 1] };

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Holds all `values` between round ends.
function axisOver(values) {
  const { low, size } = extent(values);
  const rough = (size || Math.abs(low) || 1) / 6;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((one) => one >= rough);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil((low + size) / step) - first);
  const ticks = Array.from({ length: steps + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  return { low: ticks[0], high: ticks.at(-1), ticks };
}

// Makes the parts of one chart. Points are in the units of its axes.
class Chart {
  constructor({ x = UNIT_AXIS, y = UNIT_AXIS, left = 50, width = 280, height = 280 } = {}) {
    Object.assign(this, { x, y, left, width, height, top: 12, bottom: 12 + height });
  }

  at([x, y]) {
    const share = (value, { low, high }) => (value - low) / (high - low);
    return [this.left + share(x, this.x) * this.width, this.bottom - share(y, this.y) * this.height]
      .map((value) => Number(value.toFixed(1)));
  }

  line(points, attributes) {
    return svg("polyline", { points: points.map((point) => this.at(point)).join(" "), fill: "none", ...attributes });
  }

  curve(points, colour = COLOURS[0]) {
    return this.line(points, { class: "curve", stroke: colour, "stroke-width": 2 });
  }

  reference(points) {
    return this.line(points, { stroke: "#8a929c", "stroke-dasharray": "5 4" });
  }

  dot(point, radius, hint, attributes = {}) {
    const [cx, cy] = this.at(point);
    return svg("circle", { cx, cy, r: radius, fill: COLOURS[0], ...attributes }, svg("title", {}, hint));
  }

  // At a place in pixels.
  text(x, y, content, attributes = {}) {
    return svg("text", { x, y, "text-anchor": "middle", ...attributes }, String(content));
  }

  // `parts` over the grid, with `below` pixels of room under the axis.
  draw({ id, title, xName, yName, below = 0 }, ...parts) {
    const { x, y } = this;
    const faint = { stroke: "#e4e7eb" };
    const grid = [
      ...x.ticks.flatMap((tick) => [this.line([[tick, y.low], [tick, y.high]], faint),
        this.text(this.at([tick, y.low])[0], this.bottom + 17, tick)]),
      ...y.ticks.flatMap((tick) => [this.line([[x.low, tick], [x.high, tick]], faint),
        this.text(this.left - 8, this.at([x.low, tick])[1] + 4, tick, { "text-anchor": "end" })]),
    ];
    const size = { width: this.left + this.width + 24, height: this.bottom + 44 + below };
    return html("div", { id, class: "scroll chart" }, html("h3", {}, title),
      svg("svg", { ...size, role: "img", "aria-label": title }, grid, ...parts,
        this.text(this.left + this.width / 2, this.bottom + 37, xName),
        this.text(-this.top - this.height / 2, 13, yName, { transform: "rotate(-90)" })));
  }
}
