// The heat map of one slide: a canvas within the axes of a chart.

import { Chart } from "../draw/chart.js";
import { INK } from "../draw/colour.js";
import { button, html, note, pageWidth, put, ruler, svg } from "../draw/dom.js";
import { saveButtons } from "../draw/save.js";
import { count } from "../draw/text.js";
import { GESTURE_HINT, KEY_HINT, listenForGestures } from "./gestures.js";
import { bestRows } from "./instances.js";
import { layOut } from "./layout.js";
import { Raster } from "./raster.js";
import { Viewport } from "./viewport.js";

// Lengths are in CSS pixels.
const SAVED = { width: 720, height: 640, ratio: 4 };
const LEAST_WIDTH = 400;
const FINGER_REACH = 12;
const CLOSE_UP_TILE = 32;
const NO_TILE = "#dfe3e8";

export class HeatMap {
  #raster;
  #cursor = -1;
  #due = false;

  // `thumbnail` may be absent, and else has a `url` and the `x`, `y`, `width` and `height` that it shows.
  constructor({ instances, slide, title, thumbnail, look }) {
    Object.assign(this, { instances, slide, thumbnail, look, layout: layOut(instances, slide, thumbnail) });
    this.readout = html("p", { class: "readout", "aria-live": "polite" }, GESTURE_HINT);
    this.frame = html("div");
    this.canvas = html("canvas", { tabindex: 0, role: "application",
      "aria-label": `Heat map of ${count(slide.rows, "instance")}. ${KEY_HINT}` });
    listenForGestures(this.canvas, this);
    const zoomButton = (sign, name, factor) => button(sign, () => this.zoomBy(factor), { "aria-label": name });
    this.node = html("figure", { class: "map" }, ruler((room) => this.#fit(room)),
      html("figcaption", { class: "heading" }, html("h3", {}, instances.joined ? slide.id : "Heat map"),
        html("span", { class: "tools" }, zoomButton("\u2212", "Zoom out", 0.5), zoomButton("+", "Zoom in", 2), zoomButton("All", "Show all", 0)),
        saveButtons({ title, picture: () => this.#picture(), rows: () => instances.cells(slide) })),
      this.readout, html("div", { class: "stage" }, this.frame, this.canvas), html("p", { class: "note keys" }, KEY_HINT));
    this.#fit(pageWidth());
    if (thumbnail) this.#loadThumbnail();
  }

  // `look` has the `colouring`, the rows of the bag that are `framed`, and the tiles' `opacity` over a thumbnail.
  restyle(look) {
    this.look = look;
    this.#draw();
  }

  // Far quicker, for a slider.
  fade(opacity) {
    this.look = { ...this.look, opacity };
    this.#compose();
  }

  get zoomed() {
    return this.viewport.zoom > 1;
  }

  zoomBy(factor, pixel) {
    this.viewport.zoomBy(factor, pixel);
    this.#drawSoon();
  }

  pan(pixels) {
    if (!this.zoomed) return;
    this.viewport.pan(pixels);
    this.#drawSoon();
  }

  point(pixel) {
    const tile = this.#raster.tileNear(pixel, FINGER_REACH);
    if (tile >= 0 && tile !== this.#cursor) this.#select(tile);
  }

  // To the nearest tile in that direction. The first step is to the highest.
  step([right, down]) {
    const { xs, ys } = this.layout;
    let [next, least] = [this.#cursor < 0 ? bestRows(this.#values(), 1)[0] : this.#cursor, Infinity];
    for (let i = 0; this.#cursor >= 0 && i < xs.length; i++) {
      const [x, y] = [xs[i] - xs[this.#cursor], ys[i] - ys[this.#cursor]];
      const ahead = x * right + y * down;
      const cost = ahead + 3 * Math.abs(x * down + y * right);
      if (ahead > 0 && cost < least) [next, least] = [i, cost];
    }
    if (!this.viewport.shows(this.#centreOf(next))) this.#moveTo(next);
    this.#select(next);
  }

  // Reads out a row of the bag, if it is on this slide. A close-up also brings it into view.
  reveal(row, closeUp) {
    const tile = this.#tileOf(row);
    if (closeUp && tile >= 0) {
      this.viewport.zoomBy(Math.max(1, CLOSE_UP_TILE / (this.layout.tile * this.viewport.scale)));
      this.#moveTo(tile);
      this.canvas.focus();
    }
    this.#select(tile);
  }

  #tileOf(row) {
    const tile = row - this.slide.firstRow;
    return tile >= 0 && tile < this.slide.rows ? tile : -1;
  }

  #values() {
    return this.look.colouring.values.subarray(this.slide.firstRow, this.slide.firstRow + this.slide.rows);
  }

  #centreOf(tile) {
    return [this.layout.xs[tile], this.layout.ys[tile]].map((corner) => corner + this.layout.tile / 2);
  }

  #moveTo(tile) {
    this.viewport.centreOn(this.#centreOf(tile));
    this.#drawSoon();
  }

  #select(tile) {
    this.#cursor = tile;
    this.readout.textContent = tile < 0 ? GESTURE_HINT : this.instances.describe(this.slide.firstRow + tile);
    this.#compose();
  }

  #loadThumbnail() {
    const load = () => {
      this.tissue = image;
      this.#compose();
    };
    const error = () => this.node.append(note("This slide's thumbnail is damaged. Save it again, and make the report anew."));
    const image = html("img", { load, error, src: this.thumbnail.url });
  }

  // The frame has the slide's shape, as far as it can within that room.
  #plan(width, height) {
    const { bounds, tile, largestTile } = this.layout;
    // A phone has no room for the y axis of a slide.
    const [left, right] = !this.instances.placed ? [44, 12] : width < LEAST_WIDTH ? [0, 0] : [72, 24];
    const [across, down] = bounds.map(([low, high]) => high - low);
    const scale = Math.min((width - left - right) / across, height / down, largestTile / tile);
    const size = [across, down].map((side) => Math.round(Math.max(this.instances.placed ? 200 : 20, side * scale)));
    return { left, width: Math.min(width, Math.max(LEAST_WIDTH, left + size[0] + right)),
      viewport: this.viewport?.resized(size) ?? new Viewport(bounds, tile, size) };
  }

  #fit(room) {
    if (room === this.room) return;
    this.room = room;
    Object.assign(this, this.#plan(room, Math.max(360, innerHeight - 400)));
    this.#draw();
  }

  // `inside(chart)` is what lies within the axes.
  #chart({ width, left, viewport }, inside = () => []) {
    const [plotWidth, plotHeight] = viewport.size;
    const axes = this.layout.axes(...viewport.ranges, [Math.max(2, plotWidth / 80), Math.max(2, plotHeight / 60)]);
    const bare = left === 0 && { y: { ...axes.y, ticks: [] }, yName: undefined };
    const chart = new Chart({ width, left, plotWidth, plotHeight, ...axes, ...bare });
    const { legend, height } = this.look.colouring;
    const indent = width < LEAST_WIDTH ? 0 : left;
    const frames = this.look.framed.some((row) => this.#tileOf(row) >= 0) ? [{ name: "the highest instances", key: "frame" }] : [];
    return chart.finish([inside(chart), legend(indent, chart.foot, width - indent - 2)], { below: height, legend: frames });
  }

  #drawSoon() {
    if (!this.#due) requestAnimationFrame(() => this.#draw());
    this.#due = true;
  }

  #draw() {
    this.#due = false;
    const chart = this.#chart(this);
    put(this.frame, chart.node);
    // In shares of the chart, so that both shrink together on paper.
    const { width, height } = chart.node.viewBox.baseVal;
    const share = (length, all) => `${(100 * length) / all}%`;
    Object.assign(this.canvas.style, { left: share(chart.left, width), top: share(chart.top, height),
      width: share(chart.plotWidth, width), height: share(chart.plotHeight, height) });
    this.canvas.classList.toggle("zoomed", this.zoomed);
    this.#raster = new Raster(this.layout, this.viewport, devicePixelRatio, this.#values(), this.look.colouring.colourOf);
    this.#compose();
  }

  // Lays the tiles over the tissue, and the frames over both.
  #compose(canvas = this.canvas, raster = this.#raster, cursor = this.#cursor) {
    const { width, height, origin, scale, ratio } = raster;
    const context = Object.assign(canvas, { width, height }).getContext("2d");
    context.fillStyle = this.instances.placed ? NO_TILE : "#fff";
    context.fillRect(0, 0, width, height);
    if (this.tissue) {
      const { x, y, width: across, height: down } = this.thumbnail;
      context.imageSmoothingQuality = "high";
      context.drawImage(this.tissue, ...[x - origin[0], y - origin[1], across, down].map((length) => length * scale));
      context.globalAlpha = this.look.opacity;
    }
    context.drawImage(raster.canvas, 0, 0);
    context.globalAlpha = 1;
    const frame = (tile, colour, thickness) => {
      const [left, top, right, bottom] = raster.box(tile);
      const margin = right - left < 6 * ratio ? 4 * ratio : 0;
      Object.assign(context, { strokeStyle: colour, lineWidth: thickness * ratio });
      context.strokeRect(left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin);
    };
    for (const tile of this.look.framed.map((row) => this.#tileOf(row))) if (tile >= 0) frame(tile, INK, 1.5);
    if (cursor < 0) return;
    frame(cursor, "#fff", 5);
    frame(cursor, INK, 2.5);
  }

  // What is in view, at the size and sharpness for a paper.
  #picture() {
    const plan = this.#plan(SAVED.width, SAVED.height);
    const canvas = html("canvas");
    this.#compose(canvas, new Raster(this.layout, plan.viewport, SAVED.ratio, this.#values(), this.look.colouring.colourOf), -1);
    return this.#chart(plan, ({ left, top, plotWidth, plotHeight }) => {
      const image = svg("image", { x: left, y: top, width: plotWidth, height: plotHeight, preserveAspectRatio: "none" });
      // Illustrator and older Inkscape do not know a plain href.
      image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", canvas.toDataURL());
      return image;
    }).node;
  }
}
