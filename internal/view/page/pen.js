// Flat drawing, at points of the base frame.

/** One layer of the drawing, newly cleared. */
export class Pen {
  #style;

  /** @param {HTMLElement} element a canvas @param {import("./orbit.js").Lens} lens @param {number} scale its pixels to a CSS pixel */
  constructor(element, lens, scale = devicePixelRatio) {
    const canvas = /** @type {HTMLCanvasElement} */ (element);
    Object.assign(canvas, { width: Math.round(lens.width * scale), height: Math.round(lens.height * scale) });
    this.#style = getComputedStyle(canvas);
    this.lens = lens;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(scale, scale);
    Object.assign(this.context, { lineJoin: "round", lineCap: "round", textAlign: "center", textBaseline: "middle" });
    this.context.font = `500 11px ${this.#style.fontFamily}`;
  }

  /** The style sheet has every colour. @param {string} name */
  colour(name) {
    return this.#style.getPropertyValue(`--${name}`).trim();
  }

  /** @param {Vec[]} points @param {boolean} closed */
  trace(points, closed) {
    for (const [i, [x, y]] of this.lens.outline(points, closed).entries()) this.context[i ? "lineTo" : "moveTo"](x, y);
  }

  /** @param {Vec[]} points @param {string} colour @param {number} lineWidth @param {number[]} dashes */
  stroke(points, colour, lineWidth, dashes = []) {
    this.context.beginPath();
    this.trace(points, false);
    this.context.setLineDash(dashes);
    Object.assign(this.context, { strokeStyle: this.colour(colour), lineWidth }).stroke();
  }

  /** @param {Vec[]} points @param {string} colour */
  fill(points, colour) {
    this.context.beginPath();
    this.trace(points, true);
    Object.assign(this.context, { fillStyle: this.colour(colour) }).fill();
  }

  /** @param {Vec} at @param {number} radius @param {string} colour */
  dot(at, radius, colour) {
    const context = this.context;
    for (const [x, y] of this.lens.outline([at])) {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.setLineDash([]);
      Object.assign(context, { fillStyle: this.colour(colour), strokeStyle: this.colour("halo"), lineWidth: 3 });
      context.stroke();
      context.fill();
    }
  }

  /** @param {string} text @param {Vec} at @param {string} colour */
  label(text, at, colour, below = 0) {
    const context = this.context;
    for (const [x, y] of this.lens.outline([at])) {
      context.setLineDash([]);
      Object.assign(context, { fillStyle: this.colour(colour), strokeStyle: this.colour("halo"), lineWidth: 3 });
      context.strokeText(text, x, y + below);
      context.fillText(text, x, y + below);
    }
  }
}
