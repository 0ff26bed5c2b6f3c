// Which part of a slide shows in a frame. Pairs are of x and y; pixels count from the frame's top left.

const AXES = [0, 1];

export class Viewport {
  zoom = 1;

  // `bounds` holds a range of each coordinate. `size` is that of the frame.
  constructor(bounds, tile, size) {
    Object.assign(this, { bounds, tile, size });
    this.middle = bounds.map(([low, high]) => (low + high) / 2);
    this.centre = this.middle;
    this.wholeScale = Math.min(...AXES.map((axis) => size[axis] / (bounds[axis][1] - bounds[axis][0])));
  }

  // The same view in a frame of another size.
  resized(size) {
    const other = new Viewport(this.bounds, this.tile, size);
    other.zoom = this.zoom;
    other.centreOn(this.centre);
    return other;
  }

  // Pixels for a unit of the coordinates.
  get scale() {
    return this.wholeScale * this.zoom;
  }

  // What shows of each coordinate.
  get ranges() {
    return AXES.map((axis) => [-0.5, 0.5].map((side) => this.centre[axis] + (side * this.size[axis]) / this.scale));
  }

  // As near as it can without leaving what the whole view shows.
  centreOn(point) {
    this.centre = AXES.map((axis) => {
      const slack = (this.size[axis] / 2) * (1 / this.wholeScale - 1 / this.scale);
      return Math.max(this.middle[axis] - slack, Math.min(this.middle[axis] + slack, point[axis]));
    });
  }

  // Drags the slide.
  pan(pixels) {
    this.centreOn(AXES.map((axis) => this.centre[axis] - pixels[axis] / this.scale));
  }

  // What is at `pixel` stays there.
  zoomBy(factor, pixel = this.size.map((side) => side / 2)) {
    const before = this.scale;
    const most = Math.max(4, Math.min(...this.size) / (2 * this.tile * this.wholeScale));
    this.zoom = Math.max(1, Math.min(most, this.zoom * factor));
    this.centreOn(AXES.map((axis) => this.centre[axis] + (pixel[axis] - this.size[axis] / 2) * (1 / before - 1 / this.scale)));
  }

  shows(point) {
    return this.ranges.every(([low, high], axis) => low <= point[axis] && point[axis] <= high);
  }
}
