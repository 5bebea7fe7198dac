// What a person does to the arm. Each press is one bounded action, which the daemon checks as it would an agent's.

import { byId, chosen, field, fill, fixed, make, place, sentence } from "./dom.js";

/** Each size of jog, in mm at the tip and in degrees at a joint. @type {Record<string, [number, number]>} */
const steps = { fine: [1, 1], medium: [10, 5], coarse: [25, 15] };

export class Controls {
  #link;
  #prompt;
  #acting = false;
  /** @type {Status | undefined} */
  #status;

  /** @param {import("./link.js").Link} link @param {import("./prompt.js").Prompt} prompt */
  constructor(link, prompt) {
    this.#link = link;
    this.#prompt = prompt;
    for (const button of byId("jog").querySelectorAll("button")) {
      const { axis = "", way } = button.dataset;
      button.onclick = () => this.act("robot.move", { [axis]: Number(way) * steps[chosen("step")][0], path: "line" });
    }
    byId("grab").onclick = () => this.act("robot.grab", { action: "grab" });
    byId("release").onclick = () => this.act("robot.grab", { action: "release" });
    byId("reset").onclick = () => this.act("local.reset", {});
    byId("park").onclick = () =>
      prompt.ask({
        title: "Park the arm",
        text: "It folds to rest, and its motors switch off.",
        actions: { Park: () => this.act("robot.park", {}) },
      });
    byId("target").onsubmit = (event) => {
      event.preventDefault();
      const [x, y, z] = ["x", "y", "z"].map((axis) => field(`to-${axis}`).valueAsNumber);
      this.#preview({ x, y, z }, place([x, y, z]), [x, y, z]);
    };
    // A key that is held down would otherwise press its button again and again.
    addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
  }

  /** @param {Scene} scene @param {Status} status */
  show(scene, status) {
    if (!this.#status) {
      const start = [scene.poses.ready[0], 0, scene.table_z_mm + scene.length_mm / 7];
      for (const [i, mm] of start.entries()) field(`to-${"xyz"[i]}`).valueAsNumber = 10 * Math.round(mm / 10);
    }
    // A preview starts from where the arm was, so anyone's action voids it.
    if (status.arm.action && this.#prompt.current?.preview && this.#prompt.current.actions) this.#prompt.ask();
    this.#status = status;
    fill(byId("poses"), scene.poses, () =>
      Object.entries(scene.poses).map(([pose, at]) => {
        const button = make("button", "acts", pose);
        button.onclick = () => this.#preview({ pose }, `“${pose}”`, at);
        return button;
      }),
    );
  }

  /** @param {string} joint @param {number} way */
  jogJoint(joint, way) {
    const angle = this.#status?.arm.joints_deg?.[joint];
    if (angle !== undefined)
      this.act("robot.move", { joints_deg: { [joint]: Math.round(angle) + way * steps[chosen("step")][1] } });
  }

  /** Previews a move to above a point of the table, at the height in the form. @param {Vec} point */
  aim([x, y]) {
    field("to-x").valueAsNumber = Math.round(x);
    field("to-y").valueAsNumber = Math.round(y);
    /** @type {HTMLFormElement} */ (byId("target")).requestSubmit();
  }

  /** @param {object} params @param {string} name @param {Vec} target */
  #preview(params, name, target) {
    this.offer("move", params, () => name).catch((error) => this.#prompt.fail(error, { target, refused: true }));
  }

  /**
   * Draws what a command would do, and asks whether to do it.
   * @param {string} verb @param {object} params @param {(target: Vec) => string} name @param {() => void} [answered]
   */
  async offer(verb, params, name, answered) {
    const command = `robot.${verb}`;
    const preview = await this.#link.call("view.preview", { command, params });
    const go = () => {
      answered?.();
      this.act(command, params);
    };
    this.#prompt.ask({
      title: `${sentence(verb)} ${verb === "move" ? "to" : "at"} ${name(preview.target)}`,
      text: `The way is clear of the table and the keep-outs, and takes ${fixed(preview.duration_ms / 1000)} s.`,
      preview,
      actions: { [sentence(verb)]: go },
      dismissed: answered,
    });
  }

  /** Presses are dropped, never queued, while an action runs or the data is stale. @param {string} command @param {object} params */
  async act(command, params) {
    if (this.#acting || document.body.classList.contains("stale")) return;
    this.#acting = true;
    document.body.classList.add("acting");
    this.#prompt.ask();
    try {
      const { note } = await this.#link.call(command, params);
      if (note) this.#prompt.ask({ title: "Done", text: note });
    } catch (error) {
      // The banner already tells of a stop.
      if (/** @type {Error} */ (error).name !== "STOPPED") this.#prompt.fail(error);
    }
    this.#acting = false;
    document.body.classList.remove("acting");
  }
}
