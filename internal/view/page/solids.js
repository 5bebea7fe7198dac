// Solid shapes, drawn with a depth buffer. The arm's boxes run into each other, so no
// order of painting them is right; and WebGL is missing on too many small machines.

import { along, clamp, dot, near } from "./orbit.js";

/** @typedef {import("./orbit.js").Lens} Lens */
/** Rings of points with their normals, from the bottom up. @typedef {{rings: {at: Vec, normal: Vec}[][], colour: string}} Solid */

/** @param {Pick<Shape, "centre" | "axes" | "half" | "radius">} box @param {string} colour @returns {Solid} */
export function roundedBox({ centre, axes, half, radius }, colour) {
  const steps = 4;
  // A sharp edge gets a slight bevel to catch the light.
  const bevel = clamp(2 - radius, 0, Math.min(...half));
  /** @param {Vec} from @param {number} x @param {number} y @param {number} z */
  const offset = (from, x, y, z) => along(along(along(from, x, axes[0]), y, axes[1]), z, axes[2]);
  /** @param {number} side @param {number} latitude @param {number} spread */
  const ring = (side, latitude, spread) =>
    [
      [1, 1],
      [-1, 1],
      [-1, -1],
      [1, -1],
    ].flatMap(([x, y], quarter) => {
      const corner = offset(centre, spread * x * (half[0] - bevel), spread * y * (half[1] - bevel), side * (half[2] - bevel));
      return Array.from({ length: steps + 1 }, (_, i) => {
        const longitude = ((quarter + i / steps) * Math.PI) / 2;
        const level = Math.cos(latitude);
        const normal = offset([0, 0, 0], level * Math.cos(longitude), level * Math.sin(longitude), side * Math.sin(latitude));
        return { at: along(corner, radius + bevel, normal), normal };
      });
    });
  /** @param {number} side */
  const cap = (side) => [
    ...Array.from({ length: steps + 1 }, (_, i) => ring(side, (i / steps) * (Math.PI / 2), 1)),
    ring(side, Math.PI / 2, 0),
  ];
  return { rings: [...cap(-1).reverse(), ...cap(1)], colour };
}

/** A mock block or cup. @param {MockObject} object @returns {Solid} */
export function mockObject({ x, y, z, width_mm, height_mm, cup, color }) {
  const [r, h, wall, sides] = [width_mm / 2, height_mm / 2, 2, 48];
  if (!cup)
    return roundedBox(
      {
        centre: [x, y, z],
        axes: [
          [1, 0, 0],
          [0, 1, 0],
          [0, 0, 1],
        ],
        half: [r, r, h],
        radius: 0,
      },
      color,
    );
  // Up the outside and down the inside: a radius and a height, and then the normal there.
  const profile = [
    [r, -h, 0.92, -0.4],
    [r, h, 1, 0],
    [r, h, 0, 1],
    [r - wall, h, 0, 1],
    [r - wall, h, -0.98, -0.2],
    [r - wall, wall - h, -0.5, -0.86],
    [0, wall - h, 0.1, -0.6],
  ];
  const rings = profile.map(([radius, height, out, up]) =>
    Array.from({ length: sides }, (_, i) => {
      const [c, s] = [Math.cos((2 * Math.PI * i) / sides), Math.sin((2 * Math.PI * i) / sides)];
      return {
        at: /** @type {Vec} */ ([x + radius * c, y + radius * s, z + height]),
        normal: /** @type {Vec} */ ([out * c, out * s, up]),
      };
    }),
  );
  return { rings, colour: color };
}

/** @type {Map<string, Uint32Array>} */
const ramps = new Map();

/** The 256 shades of a #rrggbb colour, as pixels: from a cool shadow, through the colour, to a highlight. @param {string} colour */
function ramp(colour) {
  const known = ramps.get(colour);
  if (known) return known;
  const bytes = new Uint8ClampedArray(4 * 256).fill(255);
  for (let shade = 0; shade < 256; shade++) {
    for (let channel = 0; channel < 3; channel++) {
      const own = Number.parseInt(colour.slice(1 + 2 * channel, 3 + 2 * channel), 16);
      const light = shade / 200;
      const end = light < 1 ? own * 0.3 + [6, 10, 24][channel] : 255;
      bytes[4 * shade + channel] = own + (end - own) * Math.abs(1 - light) * (light < 1 ? 1 : 1.6);
    }
  }
  const shades = new Uint32Array(bytes.buffer);
  ramps.set(colour, shades);
  return shades;
}

// A picture of the solids has at most this many pixels, however close the eye is.
const pixelBudget = 1_200_000;

export class Painter {
  #canvas = document.createElement("canvas");
  #pixels = new Uint32Array(pixelBudget);
  /** The reciprocal of each pixel's depth, which varies evenly across a triangle. */
  #nearness = new Float32Array(pixelBudget);
  #width = 0;
  #height = 0;

  /** @param {CanvasRenderingContext2D} context @param {Lens} lens @param {Solid[]} solids */
  paint(context, lens, solids) {
    const lamp = along(along(along([0, 0, 0.35], -0.5, lens.right), 0.2, lens.up), -0.65, lens.forward);
    const key = along([0, 0, 0], 1 / Math.hypot(...lamp), lamp);
    let [left, top, right, bottom] = [lens.width, lens.height, 0, 0];
    const meshes = solids.map(({ rings }) =>
      rings.map((ring) =>
        ring.map(({ at, normal }) => {
          const [x, y, depth] = lens.project(at);
          left = Math.min(left, x);
          top = Math.min(top, y);
          right = Math.max(right, x);
          bottom = Math.max(bottom, y);
          // The light wraps a little way round, as a studio's does.
          const lit = Math.max(0, (dot(normal, key) + 0.35) / 1.35);
          return [x, y, depth < near ? Number.NaN : 1 / depth, 84 + 30 * normal[2] + 108 * lit + 14 * lit ** 12];
        }),
      ),
    );
    [left, top] = [Math.max(0, Math.floor(left)), Math.max(0, Math.floor(top))];
    const [width, height] = [Math.min(lens.width, Math.ceil(right)) - left, Math.min(lens.height, Math.ceil(bottom)) - top];
    if (!(width >= 1 && height >= 1)) return;
    // Drawing at twice the size smooths the edges.
    const scale = Math.min(Math.max(2, devicePixelRatio), Math.sqrt(pixelBudget / (width * height)));
    this.#width = Math.floor(width * scale);
    this.#height = Math.floor(height * scale);
    const count = this.#width * this.#height;
    this.#pixels.fill(0, 0, count);
    this.#nearness.fill(0, 0, count);
    meshes.forEach((rings, n) => {
      const shades = ramp(solids[n].colour);
      for (const vertex of rings.flat()) {
        vertex[0] = (vertex[0] - left) * scale;
        vertex[1] = (vertex[1] - top) * scale;
      }
      for (let r = 1; r < rings.length; r++) {
        const [low, high] = [rings[r - 1], rings[r]];
        for (let i = 0, j = low.length - 1; i < low.length; j = i++) {
          this.#triangle(low[j], low[i], high[i], shades);
          this.#triangle(low[j], high[i], high[j], shades);
        }
      }
    });
    Object.assign(this.#canvas, { width: this.#width, height: this.#height });
    const image = new ImageData(new Uint8ClampedArray(this.#pixels.buffer, 0, 4 * count), this.#width);
    this.#canvas.getContext("2d")?.putImageData(image, 0, 0);
    context.drawImage(this.#canvas, left, top, this.#width / scale, this.#height / scale);
  }

  /** Each corner is x, y, nearness and shade. @param {number[]} a @param {number[]} b @param {number[]} c @param {Uint32Array} shades */
  #triangle(a, b, c, shades) {
    const bx = b[0] - a[0],
      by = b[1] - a[1],
      cx = c[0] - a[0],
      cy = c[1] - a[1];
    const area = bx * cy - cx * by;
    if (!(area < -1e-6) || Number.isNaN(a[2] + b[2] + c[2])) return; // It faces away, or is too near.
    const nearX = ((b[2] - a[2]) * cy - (c[2] - a[2]) * by) / area,
      nearY = ((c[2] - a[2]) * bx - (b[2] - a[2]) * cx) / area;
    const shadeX = ((b[3] - a[3]) * cy - (c[3] - a[3]) * by) / area,
      shadeY = ((c[3] - a[3]) * bx - (b[3] - a[3]) * cx) / area;
    const pixels = this.#pixels,
      buffer = this.#nearness,
      width = this.#width;
    const last = Math.min(this.#height, Math.max(a[1], b[1], c[1]));
    for (let y = Math.max(0, Math.ceil(Math.min(a[1], b[1], c[1]))); y < last; y++) {
      // The winding is known, so an edge that runs down the screen is a left edge.
      const from = Math.max(0, Math.ceil(Math.max(edge(a, b, y, -1), edge(b, c, y, -1), edge(c, a, y, -1))));
      const to = Math.min(width, edge(b, a, y, 1), edge(c, b, y, 1), edge(a, c, y, 1));
      let nearness = a[2] + nearX * (from - a[0]) + nearY * (y - a[1]);
      let shade = a[3] + shadeX * (from - a[0]) + shadeY * (y - a[1]);
      for (let x = from, i = y * width + from; x < to; x++, i++, nearness += nearX, shade += shadeX) {
        if (nearness > buffer[i]) {
          buffer[i] = nearness;
          pixels[i] = shades[shade & 255];
        }
      }
    }
  }
}

/**
 * Where an edge that runs down from p to q crosses a row; any other edge is infinitely far to one side.
 * @param {number[]} p @param {number[]} q @param {number} y @param {number} side
 */
const edge = (p, q, y, side) => (p[1] < q[1] ? p[0] + ((q[0] - p[0]) * (y - p[1])) / (q[1] - p[1]) : side * Infinity);

/** The outline of a solid's shadow on the table. @param {Solid} solid @param {number} tableZ @returns {Vec[]} */
export function shadow({ rings }, tableZ) {
  const points = rings
    .flat()
    .map(({ at }) => along(at, at[2] - tableZ, [0.1, 0.22, -1]))
    .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  /** One side of the convex hull, by Andrew's monotone chain. @param {Vec[]} sorted */
  const side = (sorted) => {
    /** @type {Vec[]} */
    const hull = [];
    for (const p of sorted) {
      for (let n = hull.length; n >= 2; n--) {
        const a = hull[n - 2],
          b = hull[n - 1];
        if ((b[0] - a[0]) * (p[1] - a[1]) > (b[1] - a[1]) * (p[0] - a[0])) break;
        hull.pop();
      }
      hull.push(p);
    }
    return hull;
  };
  return [...side(points), ...side(points.reverse())];
}
