// The guided calibration of a fixed camera. The daemon leads: it moves the arm, and asks where the fingertip is.

import { byId } from "./dom.js";

export class Calibration {
  running = false;
  #link;
  #prompt;
  #picture;
  /** What the daemon is waiting to hear about, while the arm is still. @type {{title: string, text: string, tone: string} | undefined} */
  #question;

  /** @param {import("./link.js").Link} link @param {import("./prompt.js").Prompt} prompt @param {import("./picture.js").Picture} picture */
  constructor(link, prompt, picture) {
    this.#link = link;
    this.#prompt = prompt;
    this.#picture = picture;
  }

  /** @param {string} camera */
  offer(camera) {
    this.#prompt.ask({
      title: "Calibrate the camera",
      text: "Clear the table first. The arm will visit about a dozen poses, and in each you click its fingertip.",
      actions: { Start: () => this.#send("start", { camera }) },
    });
  }

  /** A click only marks the tip, so that it can be bettered before the arm moves on. @param {Pixel} pixel */
  choose(pixel) {
    if (!this.#question) return this.#picture.mark();
    this.#prompt.ask({
      ...this.#question,
      text: "Is the cross on the very end of the gripper? If not, click again.",
      actions: { Skip: () => this.#send("skip", {}), Next: () => this.#send("click", this.#picture.marked ?? pixel) },
      dismissed: () => this.#cancel(),
    });
  }

  /** Notices a calibration that a stop, a lost link or a long wait has ended. @param {Status} status */
  check(status) {
    if (!this.#question || status.arm.action) return;
    this.#setRunning(false);
    this.#prompt.ask({ title: "The calibration was interrupted", text: "Nothing was stored.", tone: "warn" });
  }

  /** @param {boolean} running */
  #setRunning(running) {
    this.running = running;
    this.#question = undefined;
    this.#picture.mark();
    for (const id of ["side", "panes", "camera-tools"]) byId(id).inert = running;
  }

  #cancel() {
    this.#setRunning(false);
    // If the link is down, that has ended it already.
    this.#link.call("local.calibrate.cancel").catch(() => {});
  }

  /** @param {string} step @param {object} params */
  async #send(step, params) {
    if (document.body.classList.contains("stale")) return;
    const dismissed = () => this.#cancel();
    this.#setRunning(true);
    this.#prompt.ask({ title: "The arm is moving", text: "Keep clear of it.", dismissed });
    try {
      const reply = await this.#link.call(`local.calibrate.${step}`, params);
      if (reply.done) {
        this.#setRunning(false);
        this.#prompt.ask({ title: `Done, from ${reply.clicks} clicks`, text: reply.message, tone: "good" });
      } else if (this.running) {
        this.#picture.show(reply);
        this.#question = {
          title: `Pose ${reply.pose} of ${reply.poses}${reply.again ? ", again" : ""}`,
          text: reply.message,
          tone: reply.again ? "warn" : "",
        };
        this.#prompt.ask({ ...this.#question, actions: { Skip: () => this.#send("skip", {}) }, waiting: true, dismissed });
        byId("picture").focus({ preventScroll: true });
      }
    } catch (error) {
      if (!this.running) return; // It was cancelled from here.
      this.#cancel();
      this.#prompt.fail(error);
    }
  }
}
