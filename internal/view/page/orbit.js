// The viewpoint, and the gestures and keys that move it.

/** @param {Vec} a @param {Vec} b */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** Returns a + k·b. @param {Vec} a @param {number} k @param {Vec} b @returns {Vec} */
export const along = (a, k, b) => [a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]];

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Nothing nearer to the eye than this is drawn, in mm. */
export const near = 20;

/** The named viewpoints, as a bearing and an elevation in radians. @type {Record<string, [number, number]>} */
const viewpoints = { home: [-0.85, 0.45], top: [Math.PI, Math.PI / 2], side: [-Math.PI / 2, 0.06] };

/** A projection from the base frame to the canvas, in CSS pixels. */
export class Lens {
  /** @param {Vec} centre @param {number} distance @param {number} bearing @param {number} elevation @param {number} width @param {number} height */
  constructor(centre, distance, bearing, elevation, width, height) {
    const [cb, sb, ce, se] = [Math.cos(bearing), Math.sin(bearing), Math.cos(elevation), Math.sin(elevation)];
    /** @type {Vec} */
    this.forward = [-ce * cb, -ce * sb, -se];
    /** @type {Vec} */
    this.right = [-sb, cb, 0];
    /** @type {Vec} */
    this.up = [-se * cb, -se * sb, ce];
    this.eye = along(centre, -distance, this.forward);
    this.width = width;
    this.height = height;
    this.focal = 2.2 * Math.min(height, width * 0.82);
  }

  /** @param {Vec} p */
  depth(p) {
    return dot(p, this.forward) - dot(this.eye, this.forward);
  }

  /** Returns x, y and depth. @param {Vec} p @returns {Vec} */
  project(p) {
    const seen = along(p, -1, this.eye);
    const depth = dot(seen, this.forward);
    const k = this.focal / depth;
    return [this.width / 2 + k * dot(seen, this.right), this.height / 2 - k * dot(seen, this.up), depth];
  }

  /** Projects what of a line, or of a closed outline, lies before the eye. @param {Vec[]} points */
  outline(points, closed = false) {
    return points.flatMap((p, i) => {
      const before = closed ? points.at(i - 1) : points[i - 1];
      const [a, b] = [this.depth(before ?? p) - near, this.depth(p) - near];
      const crossing = before && a * b < 0 ? [along(before, a / (a - b), along(p, -1, before))] : [];
      return (b < 0 ? crossing : [...crossing, p]).map((kept) => this.project(kept));
    });
  }

  /** Returns the point at height z that a pixel shows, if any. @param {number} x @param {number} y @param {number} z */
  ground(x, y, z) {
    const ray = along(
      along(this.forward, (x - this.width / 2) / this.focal, this.right),
      (this.height / 2 - y) / this.focal,
      this.up,
    );
    return ray[2] < -0.01 ? along(this.eye, (z - this.eye[2]) / ray[2], ray) : undefined;
  }
}

export class Orbit {
  #angles = viewpoints.home;
  #zoom = 1;
  #changed;

  /** @param {HTMLElement} surface @param {() => void} changed @param {(x: number, y: number) => void} clicked */
  constructor(surface, changed, clicked) {
    this.#changed = changed;
    /** @type {Map<number, {x: number, y: number}>} */
    const pointers = new Map();
    let travelled = 0;
    surface.addEventListener("pointerdown", (event) => {
      surface.setPointerCapture(event.pointerId);
      travelled = pointers.size > 0 || event.button !== 0 ? Infinity : 0;
      pointers.set(event.pointerId, event);
    });
    surface.addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
      pointers.set(event.pointerId, event);
      travelled += Math.hypot(event.x - last.x, event.y - last.y);
      if (other)
        this.#move(
          0,
          0,
          Math.hypot(event.x - other.x, event.y - other.y) / (Math.hypot(last.x - other.x, last.y - other.y) || 1),
        );
      else this.#move((last.x - event.x) / 160, (event.y - last.y) / 160, 1);
    });
    surface.addEventListener("pointerup", (event) => {
      if (pointers.delete(event.pointerId) && travelled < 8) clicked(event.offsetX, event.offsetY);
    });
    surface.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    surface.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#move(0, 0, Math.exp(-event.deltaY / 800));
    });
    /** @type {Record<string, Vec>} */
    const keys = {
      ArrowLeft: [0.1, 0, 1],
      ArrowRight: [-0.1, 0, 1],
      ArrowUp: [0, -0.1, 1],
      ArrowDown: [0, 0.1, 1],
      "+": [0, 0, 1.1],
      "=": [0, 0, 1.1],
      "-": [0, 0, 1 / 1.1],
    };
    surface.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.#move(...keys[event.key]);
    });
  }

  /** @param {number} turn @param {number} rise @param {number} zoom */
  #move(turn, rise, zoom) {
    this.#angles = [this.#angles[0] + turn, clamp(this.#angles[1] + rise, 0.03, Math.PI / 2)];
    this.#zoom = clamp(this.#zoom * zoom, 0.35, 3);
    this.#changed();
  }

  /** @param {string} name */
  go(name) {
    this.#angles = viewpoints[name];
    this.#zoom = name === "top" ? 0.62 : 1;
    this.#changed();
  }

  /** The lens for an arm whose reach is size. @param {number} size @param {number} tableZ @param {number} width @param {number} height */
  lens(size, tableZ, width, height) {
    return new Lens([0.29 * size, 0, tableZ + 0.2 * size], (2.3 * size) / this.#zoom, ...this.#angles, width, height);
  }
}
