// The drawing of the arm and its surroundings.

import { byId } from "./dom.js";
import { along, clamp, Orbit } from "./orbit.js";
import { Pen } from "./pen.js";
import { mockObject, Painter, roundedBox, shadow } from "./solids.js";

/** @param {Point} p @returns {Vec} */
const vec = (p) => [p.x, p.y, p.z];

/** Roughly how far the arm reaches, which sets the scale of the drawing. @param {Scene} scene */
const sizeOf = (scene) => Math.max(0.9 * scene.length_mm, 330);

export class Stage {
  /** @type {{scene?: Scene, frame?: Pick<Frame, "shapes" | "path" | "objects"> & {tool?: Point}, preview?: Preview}} */
  #shown = {};
  #drawn = "";
  #backdrop = "";
  #due = false;
  #canvas = byId("model");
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
    const [size, table] = [sizeOf(scene), scene.table_z_mm];
    this.#lens = this.#orbit.lens(size, table, width, height);
    const pen = new Pen(this.#canvas, this.#lens);
    const { context } = pen;
    // The table has a layer of its own, since it changes far less often than the arm.
    const backdrop = JSON.stringify([scene, this.#lens, devicePixelRatio, pen.colour("grid")]);
    if (backdrop !== this.#backdrop) drawTable(new Pen(byId("table"), this.#lens), scene, size);
    this.#backdrop = backdrop;

    // The mock knows what the gripper holds, where the planner only guesses.
    const arm = frame.shapes.filter(({ role }) => role !== "held" || !frame.objects.some(({ held }) => held));
    // Every other body is darker, and a little thicker, so that two which share a joint do not speckle each other.
    const links = arm.map((shape) => {
      const odd = shape.body % 2;
      return roundedBox(
        { ...shape, radius: shape.radius * (1 + 0.04 * odd) },
        pen.colour(odd && shape.role === "link" ? "joint" : shape.role),
      );
    });
    const solids = [...links, ...frame.objects.map(mockObject)];
    drawShadows(this.#lens, solids, table);
    if (frame.tool) drawPlumbLine(pen, vec(frame.tool), table, "muted");
    const armDepth = this.#lens.depth(frame.tool ? [frame.tool.x / 2, frame.tool.y / 2, frame.tool.z] : [0, 0, 0]);
    const keepOuts = scene.keep_outs.map(({ name, min, max }) => {
      // A wall may be given as endless. Only what is near the arm is drawn.
      const [low, high] = [min, max].map((p) => /** @type {Vec} */ (vec(p).map((mm) => clamp(mm, -1.5 * size, 1.5 * size))));
      /** @type {Vec} */
      const top = [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, high[2]];
      return { name, top, ends: [low, high], behind: this.#lens.depth(low) + this.#lens.depth(high) > 2 * armDepth };
    });
    for (const box of keepOuts) if (box.behind) drawKeepOut(pen, box.ends);
    const ghost = (preview?.shapes ?? []).map((shape) => roundedBox(shape, pen.colour("ghost")));
    context.globalAlpha = 0.36;
    this.#painter.paint(context, this.#lens, ghost);
    context.globalAlpha = 1;
    this.#painter.paint(context, this.#lens, solids);
    for (const box of keepOuts) if (!box.behind) drawKeepOut(pen, box.ends);
    for (const { name, top } of keepOuts) pen.label(name, top, "bad");
    const poses = Object.entries(scene.poses);
    for (const [, at] of poses) {
      const names = poses.filter(([, other]) => String(other) === String(at)).map(([name]) => name);
      pen.dot(at, 2.5, "muted");
      pen.label(names.join(", "), at, "muted", 13);
    }
    pen.stroke(frame.path, "accent", 2.5);
    if (frame.tool) pen.dot(vec(frame.tool), 3, "ink");
    if (preview) {
      const colour = preview.refused ? "bad" : "accent";
      pen.stroke(preview.path ?? [], colour, 2.5, [0.5, 6]);
      drawPlumbLine(pen, preview.target, table, colour);
      pen.dot(preview.target, 5, colour);
    }
  }
}

/** @param {Pen} pen @param {Scene} scene @param {number} size */
function drawTable(pen, scene, size) {
  const [context, z] = [pen.context, scene.table_z_mm];
  const step = size < 320 ? 25 : size < 700 ? 50 : 100 * Math.ceil(size / 1200);
  const lines = Math.ceil((1.3 * size) / step);
  for (let i = -lines; i <= lines; i++) {
    const [at, end] = [i * step, lines * step];
    pen.stroke(
      [
        [at, -end, z],
        [at, end, z],
      ],
      "grid",
      i % 2 ? 0.5 : 1,
    );
    pen.stroke(
      [
        [-end, at, z],
        [end, at, z],
      ],
      "grid",
      i % 2 ? 0.5 : 1,
    );
  }
  // The grid fades away from the arm.
  const [x, y, depth] = pen.lens.project([0.2 * size, 0, z]);
  const fade = context.createRadialGradient(0, 0, 0, 0, 0, (1.35 * size * pen.lens.focal) / depth);
  fade.addColorStop(0.45, "#000");
  fade.addColorStop(1, "#0000");
  context.save();
  context.translate(x, y);
  context.scale(1, Math.max(0.25, -pen.lens.forward[2]));
  Object.assign(context, { globalCompositeOperation: "destination-in", fillStyle: fade }).fillRect(-1e4, -1e4, 2e4, 2e4);
  context.restore();

  pen.fill(scene.reach, "reach");
  pen.fill(scene.reach_down, "reach");
  pen.stroke([...scene.reach, ...scene.reach.slice(0, 1)], "reach-edge", 1.25);
  pen.stroke([...scene.reach_down, ...scene.reach_down.slice(0, 1)], "reach-edge", 1, [3, 5]);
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
    pen.stroke([origin, along(origin, end, axis)], name, 1.25);
    pen.label(name, along(origin, end + 0.035 * size, axis), name);
    for (let mm = 2 * step; i < 2 && mm < end; mm += 2 * step) {
      pen.dot(along(origin, mm, axis), 1.5, name);
      if (i === 0) pen.label(String(mm), along(origin, mm, axis), "muted", 12);
    }
  });
}

/** @param {import("./orbit.js").Lens} lens @param {import("./solids.js").Solid[]} solids @param {number} table */
function drawShadows(lens, solids, table) {
  // Blurring is slow, and needs few pixels. Only the blur is wanted, so the outlines themselves go off the canvas.
  const [scale, away] = [0.25, 2 * lens.width];
  const pen = new Pen(byId("shadows"), lens, scale);
  pen.context.translate(-away, 0);
  for (const solid of solids) pen.trace(shadow(solid, table), true);
  Object.assign(pen.context, { shadowColor: pen.colour("shadow"), shadowBlur: 12 * scale, shadowOffsetX: away * scale }).fill();
}

/** Shows how high a point is, and over what. @param {Pen} pen @param {Vec} at @param {number} table @param {string} colour */
function drawPlumbLine(pen, at, table, colour) {
  const radius = (9 * pen.lens.depth(at)) / pen.lens.focal;
  pen.stroke([at, [at[0], at[1], table]], colour, 1, [2, 4]);
  /** @type {Vec[]} */
  const ring = Array.from({ length: 25 }, (_, i) => [
    at[0] + radius * Math.cos((i * Math.PI) / 12),
    at[1] + radius * Math.sin((i * Math.PI) / 12),
    table,
  ]);
  pen.stroke(ring, colour, 1.5);
}

/** @param {Pen} pen @param {Vec[]} ends its lowest corner and its highest */
function drawKeepOut(pen, ends) {
  for (const face of ["0132", "4576", "0154", "2376", "0264", "1375"]) {
    const corners = [...face].map(
      (corner) => /** @type {Vec} */ ([0, 1, 2].map((axis) => ends[(Number(corner) >> axis) & 1][axis])),
    );
    pen.fill(corners, "keep-out");
    pen.stroke([...corners, corners[0]], "keep-out-edge", 1);
  }
}
