// The tiles that a viewport shows, as pixels.

import { html } from "../draw/dom.js";

export class Raster {
  // `ratio` pixels stand for one of the viewport's. `colourOf(value)` gives red, green, blue and alpha.
  constructor(layout, viewport, ratio, values, colourOf) {
    const [width, height] = viewport.size.map((side) => Math.max(1, Math.round(side * ratio)));
    Object.assign(this, { layout, ratio, width, height, scale: viewport.scale * ratio, origin: viewport.ranges.map(([low]) => low) });
    this.#findOwners(values);
    this.#paint(values, colourOf);
  }

  // Left, top, right and bottom of a tile; never less than one pixel.
  box(i) {
    const { xs, ys, tile, gap } = this.layout;
    const inset = tile * this.scale < 8 ? 0 : (tile * gap) / 2;
    const edge = (at, axis) => Math.floor((at - this.origin[axis]) * this.scale + 1e-3);
    const left = edge(xs[i] + inset, 0);
    const top = edge(ys[i] + inset, 1);
    return [left, top, Math.max(left + 1, edge(xs[i] + tile - inset, 0)), Math.max(top + 1, edge(ys[i] + tile - inset, 1))];
  }

  // Where tiles share a pixel, the highest value shows, so that a lone witness is never painted over.
  #findOwners(values) {
    const { width, height } = this;
    const owners = (this.owners = new Int32Array(width * height).fill(-1));
    for (let i = 0; i < values.length; i++) {
      const [left, top, right, bottom] = this.box(i);
      for (let y = Math.max(0, top); y < Math.min(height, bottom); y++) {
        const end = y * width + Math.min(width, right);
        for (let at = y * width + Math.max(0, left); at < end; at++) {
          if (owners[at] < 0 || values[i] > values[owners[at]]) owners[at] = i;
        }
      }
    }
  }

  // `canvas` is clear where there is no tile.
  #paint(values, colourOf) {
    const { width, height, owners } = this;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    for (let at = 0; at < owners.length; at++) {
      const owner = owners[at];
      if (owner < 0) continue;
      if (at >= 1 && owner === owners[at - 1]) pixels[at] = pixels[at - 1];
      else if (at >= width && owner === owners[at - width]) pixels[at] = pixels[at - width];
      else image.data.set(colourOf(values[owner]), 4 * at);
    }
    this.canvas = html("canvas", { width, height });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }

  // The tile at a pixel of the viewport, or else the nearest within `reach` pixels; -1 if there is none.
  tileNear(pixel, reach) {
    const [x, y, most] = [...pixel, reach].map((length) => Math.floor(length * this.ratio));
    let [found, least] = [-1, Infinity];
    for (let v = Math.max(0, y - most); v <= Math.min(this.height - 1, y + most); v++) {
      for (let u = Math.max(0, x - most); u <= Math.min(this.width - 1, x + most); u++) {
        const distance = (u - x) ** 2 + (v - y) ** 2;
        if (distance < least && this.owners[v * this.width + u] >= 0) [found, least] = [this.owners[v * this.width + u], distance];
      }
    }
    return found;
  }
}
