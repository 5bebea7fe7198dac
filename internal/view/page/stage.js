// The drawing of the arm and its surroundings.

import { byId } from "./dom.js";
import { along, clamp, Orbit } from "./orbit.js";
import { mockObject, Painter, roundedBox, shadow } from "./solids.js";

/** @param {Point} p @returns {Vec} */
export const vec = (p) => [p.x, p.y, p.z];

/** How far the arm reaches, which sets the scale of the drawing. @param {Scene} scene */
export const sizeOf = (scene) => Math.max(100, ...[...scene.reach, ...Object.values(scene.poses)].map((p) => Math.hypot(...p)));

export class Stage {
  /** @type {{scene?: Scene, frame?: Pick<Frame, "shapes" | "path" | "objects"> & {tool?: Point}, preview?: Preview}} */
  #shown = {};
  #drawn = "";
  #due = false;
  #canvas = /** @type {HTMLCanvasElement} */ (byId("model"));
  #context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
  #style = getComputedStyle(this.#canvas);
  #painter = new Painter();
  #orbit;
  #lens;

  /** @param {(point: Vec) => void} clicked is told of a click on the table. */
  constructor(clicked) {
    const redraw = () => this.#redraw();
    this.#orbit = new Orbit(this.#canvas, redraw, (x, y) => {
      const point = this.#shown.scene && this.#lens.ground(x, y, this.#shown.scene.table_z_mm);
      if (point) clicked(point);
    });
    this.#lens = this.#orbit.lens(1, 0, 1, 1);
    for (const button of byId("viewpoints").querySelectorAll("button")) button.onclick = () => this.#orbit.go(button.value);
    new ResizeObserver(redraw).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** Draws only if something has changed. @param {Scene} scene @param {Frame} frame @param {Preview} [preview] */
  show(scene, { shapes, path, objects, status }, preview) {
    this.#shown = { scene, frame: { shapes, path, objects, tool: status.arm.position }, preview };
    const key = JSON.stringify(this.#shown);
    if (key !== this.#drawn) this.#redraw();
    this.#drawn = key;
  }

  #redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      this.#draw();
    });
  }

  #draw() {
    const { scene, frame, preview } = this.#shown;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    if (!scene || !frame || !width) return;
    const [context, size, table] = [this.#context, sizeOf(scene), scene.table_z_mm];
    Object.assign(this.#canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { lineJoin: "round", lineCap: "round", textAlign: "center", textBaseline: "middle" });
    context.font = `500 11px ${this.#style.fontFamily}`;
    this.#lens = this.#orbit.lens(size, table, width, height);

    // The mock knows what the gripper holds, where the planner only guesses.
    const arm = frame.shapes.filter(({ role }) => role !== "held" || !frame.objects.some(({ held }) => held));
    const solids = [
      ...arm.map((shape) => roundedBox(shape, this.#colour(shape.role === "link" && shape.body % 2 ? "joint" : shape.role))),
      ...frame.objects.map(mockObject),
    ];
    this.#drawTable(scene, size);
    this.#drawShadows(solids, table);
    if (frame.tool) this.#drawPlumbLine(vec(frame.tool), table, "muted");
    const armDepth = this.#lens.depth(frame.tool ? [frame.tool.x / 2, frame.tool.y / 2, frame.tool.z] : [0, 0, 0]);
    const keepOuts = scene.keep_outs.map(({ name, min, max }) => {
      // A wall may be given as endless. Only what is near the arm is drawn.
      const [low, high] = [min, max].map((p) => /** @type {Vec} */ (vec(p).map((mm) => clamp(mm, -1.5 * size, 1.5 * size))));
      return { name, ends: [low, high], behind: this.#lens.depth(low) + this.#lens.depth(high) > 2 * armDepth };
    });
    for (const box of keepOuts) if (box.behind) this.#drawKeepOut(box);
    const ghost = (preview?.shapes ?? []).map((shape) => roundedBox(shape, this.#colour("ghost")));
    context.globalAlpha = 0.36;
    this.#painter.paint(context, this.#lens, ghost);
    context.globalAlpha = 1;
    this.#painter.paint(context, this.#lens, solids);
    for (const box of keepOuts) if (!box.behind) this.#drawKeepOut(box);
    for (const [name, at] of Object.entries(scene.poses)) {
      this.#dot(at, 2.5, "muted");
      this.#label(name, at, "muted", 13);
    }
    this.#stroke(frame.path, "accent", 2.5);
    if (frame.tool) this.#dot(vec(frame.tool), 3, "ink");
    if (preview) {
      const colour = preview.refused ? "bad" : "accent";
      this.#stroke(preview.path ?? [], colour, 2.5, [0.5, 6]);
      this.#drawPlumbLine(preview.target, table, colour);
      this.#dot(preview.target, 5, colour);
    }
  }

  /** @param {Scene} scene @param {number} size */
  #drawTable(scene, size) {
    const [context, z] = [this.#context, scene.table_z_mm];
    const step = size < 320 ? 25 : size < 700 ? 50 : 100 * Math.ceil(size / 1200);
    const lines = Math.ceil((1.3 * size) / step);
    for (let i = -lines; i <= lines; i++) {
      const [at, end] = [i * step, lines * step];
      this.#stroke(
        [
          [at, -end, z],
          [at, end, z],
        ],
        "grid",
        i % 2 ? 0.5 : 1,
      );
      this.#stroke(
        [
          [-end, at, z],
          [end, at, z],
        ],
        "grid",
        i % 2 ? 0.5 : 1,
      );
    }
    // The grid fades away from the arm.
    const [x, y, depth] = this.#lens.project([0.2 * size, 0, z]);
    const fade = context.createRadialGradient(0, 0, 0, 0, 0, (1.35 * size * this.#lens.focal) / depth);
    fade.addColorStop(0.45, "#000");
    fade.addColorStop(1, "#0000");
    context.save();
    context.translate(x, y);
    context.scale(1, Math.max(0.25, -this.#lens.forward[2]));
    Object.assign(context, { globalCompositeOperation: "destination-in", fillStyle: fade }).fillRect(-1e4, -1e4, 2e4, 2e4);
    context.restore();

    this.#fill(scene.reach, "reach");
    this.#fill(scene.reach_down, "reach");
    this.#stroke([...scene.reach, ...scene.reach.slice(0, 1)], "reach-edge", 1.25);
    this.#stroke([...scene.reach_down, ...scene.reach_down.slice(0, 1)], "reach-edge", 1, [3, 5]);
    const length = 2 * step * Math.floor((0.85 * size) / (2 * step)) + step;
    /** @type {Vec[]} */
    const axes = [
      [1, 0, 0],
      [0, 1, 0],
      [0, 0, 1],
    ];
    axes.forEach((axis, i) => {
      const [name, origin] = ["xyz"[i], /** @type {Vec} */ ([0, 0, z])];
      const end = i < 2 ? length : 0.5 * size;
      this.#stroke([origin, along(origin, end, axis)], name, 1.25);
      this.#label(name, along(origin, end + 0.035 * size, axis), name);
      for (let mm = 2 * step; i < 2 && mm < end; mm += 2 * step) {
        this.#dot(along(origin, mm, axis), 1.5, name);
        if (i === 0) this.#label(String(mm), along(origin, mm, axis), "muted", 12);
      }
    });
  }

  /** @param {import("./solids.js").Solid[]} solids @param {number} table */
  #drawShadows(solids, table) {
    const context = this.#context;
    // Only the blurred shadow of the outlines is wanted, so they go off the canvas.
    const away = 2 * this.#lens.width;
    context.save();
    context.translate(-away, 0);
    context.beginPath();
    for (const solid of solids) this.#trace(shadow(solid, table), true);
    Object.assign(context, {
      shadowColor: this.#colour("shadow"),
      shadowBlur: 12 * devicePixelRatio,
      shadowOffsetX: away * devicePixelRatio,
    });
    context.fillStyle = "#000";
    context.fill();
    context.restore();
  }

  /** Shows how high a point is, and over what. @param {Vec} at @param {number} table @param {string} colour */
  #drawPlumbLine(at, table, colour) {
    const radius = (9 * this.#lens.depth(at)) / this.#lens.focal;
    this.#stroke([at, [at[0], at[1], table]], colour, 1, [2, 4]);
    /** @type {Vec[]} */
    const ring = Array.from({ length: 25 }, (_, i) => [
      at[0] + radius * Math.cos((i * Math.PI) / 12),
      at[1] + radius * Math.sin((i * Math.PI) / 12),
      table,
    ]);
    this.#stroke(ring, colour, 1.5);
  }

  /** @param {{name: string, ends: Vec[]}} box */
  #drawKeepOut({ name, ends }) {
    for (const face of ["0132", "4576", "0154", "2376", "0264", "1375"]) {
      const corners = [...face].map(
        (corner) => /** @type {Vec} */ ([0, 1, 2].map((axis) => ends[(Number(corner) >> axis) & 1][axis])),
      );
      this.#fill(corners, "keep-out");
      this.#stroke([...corners, corners[0]], "keep-out-edge", 1);
    }
    this.#label(name, [(ends[0][0] + ends[1][0]) / 2, (ends[0][1] + ends[1][1]) / 2, ends[1][2]], "bad");
  }

  /** The style sheet has every colour. @param {string} name */
  #colour(name) {
    return this.#style.getPropertyValue(`--${name}`).trim();
  }

  /** @param {Vec[]} points @param {boolean} closed */
  #trace(points, closed) {
    for (const [i, [x, y]] of this.#lens.outline(points, closed).entries()) this.#context[i ? "lineTo" : "moveTo"](x, y);
  }

  /** @param {Vec[]} points @param {string} colour @param {number} lineWidth @param {number[]} dashes */
  #stroke(points, colour, lineWidth, dashes = []) {
    this.#context.beginPath();
    this.#trace(points, false);
    this.#context.setLineDash(dashes);
    Object.assign(this.#context, { strokeStyle: this.#colour(colour), lineWidth }).stroke();
  }

  /** @param {Vec[]} points @param {string} colour */
  #fill(points, colour) {
    this.#context.beginPath();
    this.#trace(points, true);
    Object.assign(this.#context, { fillStyle: this.#colour(colour) }).fill();
  }

  /** @param {Vec} at @param {number} radius @param {string} colour */
  #dot(at, radius, colour) {
    const context = this.#context;
    for (const [x, y] of this.#lens.outline([at])) {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.setLineDash([]);
      Object.assign(context, { fillStyle: this.#colour(colour), strokeStyle: this.#colour("halo"), lineWidth: 3 });
      context.stroke();
      context.fill();
    }
  }

  /** @param {string} text @param {Vec} at @param {string} colour */
  #label(text, at, colour, below = 0) {
    const context = this.#context;
    for (const [x, y] of this.#lens.outline([at])) {
      context.setLineDash([]);
      Object.assign(context, { fillStyle: this.#colour(colour), strokeStyle: this.#colour("halo"), lineWidth: 3 });
      context.strokeText(text, x, y + below);
      context.fillText(text, x, y + below);
    }
  }
}
