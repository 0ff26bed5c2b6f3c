// Draws instances as squares: on their slide's grid where they have coords, and in a strip otherwise.

// The commonest step between neighbours in a row or a column of the grid.
function inferTileSize(xs, ys) {
  const steps = new Map();
  for (const [along, across] of [[xs, ys], [ys, xs]]) {
    const order = Uint32Array.from(along.keys()).sort((a, b) => across[a] - across[b] || along[a] - along[b]);
    for (let i = 1; i < order.length; i++) {
      const step = Number((along[order[i]] - along[order[i - 1]]).toPrecision(4));
      if (step > 0 && across[order[i]] === across[order[i - 1]]) steps.set(step, (steps.get(step) ?? 0) + 1);
    }
  }
  if (steps.size > 0) return [...steps].reduce((a, b) => (b[1] > a[1] ? b : a))[0];
  return Math.max(extent(xs).size, extent(ys).size) / Math.sqrt(xs.length) / 2 || 1;
}

function slideLayout(slide, coords) {
  const column = (axis) => Float32Array.from({ length: slide.rows }, (_, i) => coords[2 * (slide.first + i) + axis]);
  const [xs, ys] = [column(0), column(1)];
  return { xs, ys, tile: slide.tile || inferTileSize(xs, ys), gap: 0 };
}

function stripLayout(rows, width) {
  const columns = Math.max(Math.floor(width / HeatMap.LARGEST_TILE), Math.ceil(Math.sqrt(2 * rows)));
  const place = (position) => Float32Array.from({ length: rows }, (_, i) => position(i));
  return { xs: place((i) => i % columns), ys: place((i) => Math.floor(i / columns)), tile: 1, gap: 0.06 };
}

class HeatMap {
  static LARGEST_TILE = 40;
  static ZOOMED_TILE = 16;
  static BACKGROUND = [208, 212, 217];

  // `layout` places the rows of the bag from `first` on. `pointed` is told the row under the pointer.
  constructor(layout, first, width, height, pointed) {
    Object.assign(this, layout, { first });
    const [x, y] = [extent(this.xs), extent(this.ys)];
    this.origin = [x.low, y.low];
    this.scale = devicePixelRatio *
      Math.min(width / (x.size + this.tile), height / (y.size + this.tile), HeatMap.LARGEST_TILE / this.tile);
    const pixels = (size) => Math.max(Math.ceil((size + this.tile) * this.scale), Math.ceil(size * this.scale + 0.01));
    this.canvas = html("canvas", {
      width: pixels(x.size),
      height: pixels(y.size),
      role: "img",
      "aria-label": `Heat map of ${count(this.xs.length, "instance")}`,
      pointermove: (event) => pointed(this.rowAt(event)),
      click: (event) => this.zoom(event),
    });
    this.canvas.style.width = `${this.canvas.width / devicePixelRatio}px`;
    this.whole = { origin: this.origin, scale: this.scale };
    this.magnification = Math.max(1, Math.floor((devicePixelRatio * HeatMap.ZOOMED_TILE) / (this.tile * this.scale)));
  }

  // Enlarges the map around the pointer, which stays on its tile, or goes back to the whole.
  zoom(event) {
    if (this.scale === this.whole.scale) {
      const kept = (1 - 1 / this.magnification) / this.scale;
      this.origin = this.pixelAt(event).map((pixel, axis) => this.origin[axis] + (pixel + 0.5) * kept);
      this.scale *= this.magnification;
    } else {
      Object.assign(this, this.whole);
    }
    this.paint(this.values, this.colourOf);
    this.show(this.framed);
  }

  // Left, top, right and bottom in canvas pixels; never less than one pixel.
  box(i) {
    const edge = (at, axis) => Math.floor((at - this.origin[axis]) * this.scale + 1e-3);
    const [left, top] = [edge(this.xs[i], 0), edge(this.ys[i], 1)];
    const side = this.tile * (this.tile * this.scale < 8 ? 1 : 1 - this.gap);
    return [left, top, Math.max(left + 1, edge(this.xs[i] + side, 0)), Math.max(top + 1, edge(this.ys[i] + side, 1))];
  }

  // Where tiles share a pixel, the highest value shows, so that a lone witness is never painted over.
  paint(values, colourOf) {
    Object.assign(this, { values, colourOf });
    const { width, height } = this.canvas;
    this.owners = new Int32Array(width * height).fill(-1);
    for (let i = 0; i < this.xs.length; i++) {
      const [left, top, right, bottom] = this.box(i);
      const row = this.first + i;
      for (let y = Math.max(0, top); y < Math.min(height, bottom); y++) {
        for (let at = y * width + Math.max(0, left); at < y * width + Math.min(width, right); at++) {
          if (this.owners[at] < 0 || values[row] > values[this.owners[at]]) this.owners[at] = row;
        }
      }
    }
    this.image = new ImageData(width, height);
    let [last, colour] = [-1, HeatMap.BACKGROUND];
    this.owners.forEach((row, at) => {
      if (row !== last) [last, colour] = [row, row < 0 ? HeatMap.BACKGROUND : colourOf(values[row])];
      this.image.data.set(colour, 4 * at);
      this.image.data[4 * at + 3] = 255;
    });
  }

  // Shows what was painted, with a frame around those of `rows` that are on this map.
  show(rows) {
    this.framed = rows;
    const context = this.canvas.getContext("2d");
    context.putImageData(this.image, 0, 0);
    context.lineWidth = 1.5 * devicePixelRatio;
    for (const i of rows.map((row) => row - this.first).filter((at) => at >= 0 && at < this.xs.length)) {
      const [left, top, right, bottom] = this.box(i);
      const margin = right - left < 8 ? 5 : -1;
      context.strokeRect(left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin);
    }
  }

  pixelAt(event) {
    const { width, height, clientWidth, clientHeight } = this.canvas;
    return [(event.offsetX * width) / clientWidth, (event.offsetY * height) / clientHeight].map(Math.floor);
  }

  rowAt(event) {
    const [x, y] = this.pixelAt(event);
    return x >= 0 && x < this.canvas.width ? (this.owners[y * this.canvas.width + x] ?? -1) : -1;
  }
}
