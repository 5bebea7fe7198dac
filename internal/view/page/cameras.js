// The camera's pane: it keeps the picture fresh, and turns a click on it into a pick or a place.

import { Calibration } from "./calibration.js";
import { byId, chosen, field, fill, fixed, make, place, setMessage, setText } from "./dom.js";
import { Picture } from "./picture.js";

// The pauses between pictures. An agent shares the camera, so the view is sparing when nobody looks closely.
const [closeMS, idleMS] = [700, 10_000];

export class Cameras {
  #link;
  #prompt;
  #controls;
  #picture = new Picture((pixel) => (this.#calibration.running ? this.#calibration.choose(pixel) : this.#preview(pixel)));
  #calibration;
  /** When the last picture was given or refused, or Infinity while one is awaited. */
  #looked = -Infinity;
  #moved = false;
  #holding = false;
  /** Why there is no picture, or why its pixels cannot be targets. */
  #trouble = "";

  /** @param {import("./link.js").Link} link @param {import("./prompt.js").Prompt} prompt @param {import("./controls.js").Controls} controls */
  constructor(link, prompt, controls) {
    this.#link = link;
    this.#prompt = prompt;
    this.#controls = controls;
    this.#calibration = new Calibration(link, prompt, this.#picture);
    this.#picture.show();
    byId("calibrate").onclick = () => this.#calibration.offer(field("cameras").value);
    byId("panes").onchange = () => {
      for (const pane of ["model", "camera"]) byId(`${pane}-pane`).hidden = chosen("pane") !== pane;
    };
    byId("cameras").onchange = () => this.#picture.show();
    // A preview stands for the settings that it was made with.
    byId("camera-tools").oninput = () => {
      prompt.ask();
      this.#picture.mark();
    };
  }

  /** @param {Scene} scene @param {Status} status */
  show({ cameras }, status) {
    byId("panes").hidden = cameras.length === 0;
    byId("cameras").hidden = cameras.length < 2;
    const names = cameras.toSorted((a, b) => Number(a.wrist ?? 0) - Number(b.wrist ?? 0)).map(({ name }) => name);
    fill(byId("cameras"), names, () => names.map((name) => Object.assign(make("option", "", name), { value: name })));
    const camera = cameras.find(({ name }) => name === field("cameras").value);
    this.#calibration.check(status);
    if (!camera) return;

    byId("errand").hidden = byId("grid-choice").hidden = !camera.calibrated;
    byId("calibrate").hidden = camera.wrist ?? false;
    byId("calibration").dataset.tone = this.#trouble ? "warn" : "good";
    const calibrated = camera.error_mm ? `Calibrated to ${fixed(camera.error_mm)} mm` : "Calibrated";
    setMessage(byId("calibration"), this.#trouble || (camera.calibrated ? calibrated : ""));
    const age = Math.floor((performance.now() - this.#picture.taken) / 1000);
    setText(byId("photo-age"), byId("picture").hidden ? "" : age < 2 ? "Just now" : `${age} s ago`);

    const holding = status.gripper === "holding";
    if (holding !== this.#holding) {
      field(holding ? "to-place" : "to-pick").checked = true;
      field("height").value = "";
    }
    this.#holding = holding;
    field("height").placeholder = chosen("errand") === "place" ? "0" : field("width").value || "25";
    this.#moved ||= status.arm.state === "moving";
    const pause = this.#moved || chosen("pane") === "camera" ? closeMS : idleMS;
    if (!this.#calibration.running && performance.now() - this.#looked > pause) this.#look(camera.name);
  }

  /** @param {string} camera */
  async #look(camera) {
    this.#looked = Infinity;
    this.#moved = false;
    const reply = await this.#link
      .call("robot.look", { camera, grid: field("grid").checked })
      .catch((error) => ({ note: error.message }));
    this.#looked = performance.now();
    if (this.#calibration.running || camera !== field("cameras").value) return;
    this.#picture.show(reply.base64 && reply);
    this.#trouble = reply.calibrated ? "" : reply.note;
  }

  /** @param {Pixel} pixel */
  #preview(pixel) {
    const errand = chosen("errand");
    const [height_mm, width_mm] = ["height", "width"].map((id) => (field(id).value ? field(id).valueAsNumber : undefined));
    const params = { pixel, camera: field("cameras").value, height_mm, width_mm: errand === "pick" ? width_mm : undefined };
    this.#controls.offer(errand, params, place, () => this.#picture.mark()).catch((error) => this.#prompt.fail(error));
  }
}
