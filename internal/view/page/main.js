// Joins the parts of the page, and keeps them fed.

import { Cameras } from "./cameras.js";
import { Controls } from "./controls.js";
import { byId, sentence, setMessage, setText, sleep } from "./dom.js";
import { Link } from "./link.js";
import { showJoints, showRecent, showSensors, showState } from "./panels.js";
import { Prompt } from "./prompt.js";
import { Stage } from "./stage.js";

const [movingMS, stillMS, sceneMS, staleMS] = [40, 200, 2000, 1000];

/** @type {Scene | undefined} */
let scene;
/** @type {Frame | undefined} */
let frame;
let heard = performance.now();

const link = new Link();
const prompt = new Prompt(draw);
const controls = new Controls(link, prompt);
const stage = new Stage((point) => controls.aim(point));
const cameras = new Cameras(link, prompt, controls);

function draw() {
  if (scene && frame) stage.show(scene, frame, prompt.current?.preview);
}

async function stop() {
  prompt.ask();
  byId("unstopped").hidden = true;
  try {
    await link.stop();
  } catch (error) {
    setText(
      byId("unstopped-text"),
      `Cut the servos' power if the arm is moving. ${sentence(/** @type {Error} */ (error).message)}`,
    );
    byId("unstopped").hidden = false;
  }
}

// A finger that lands on Stop has stopped the arm, even if it then slides off. A click with no detail is a key's.
byId("stop").onpointerdown = stop;
byId("stop").onclick = (event) => event.detail === 0 && stop();
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);

function showStaleness() {
  const age = performance.now() - heard;
  // The first frame comes with the reach, which takes the daemon a while to find.
  const stale = age > (frame ? staleMS : 3 * staleMS) || link.trouble !== "";
  document.body.classList.toggle("stale", stale);
  byId("stale").hidden = !stale;
  setText(byId("stale-age"), frame ? `This is the robot as it was ${Math.round(age / 1000)} s ago.` : "");
  setMessage(byId("stale-text"), `${link.trouble || "the robot is not answering"}.`);
}

/** Asks for a frame only once the last has come, so a slow link gets fewer frames and never old ones. */
async function follow() {
  for (let described = -Infinity; ; ) {
    const asked = performance.now();
    let pause = stillMS;
    if (link.up && !document.hidden) {
      const due = asked - described > sceneMS;
      const replies = await Promise.all([
        link.call("view.frame"),
        ...(due ? ["robot.describe", "view.scene"] : []).map((name) => link.call(name)),
      ]).catch(() => {});
      if (replies) {
        if (due) [scene, described] = [{ ...replies[1], ...replies[2] }, asked];
        if (replies[0].status.arm.action || JSON.stringify(replies[0].shapes) !== JSON.stringify(frame?.shapes)) pause = movingMS;
        // A frame is as old as the request for it, for all that the page can tell.
        [frame, heard] = [replies[0], frame ? asked : performance.now()];
        show();
      } else described = -Infinity;
    }
    await sleep(asked + pause - performance.now());
  }
}

function show() {
  if (!scene || !frame) return;
  showState(scene, frame);
  showJoints(scene, frame.status, (joint, way) => controls.jogJoint(joint, way));
  showSensors(frame.status);
  showRecent(frame.status);
  controls.show(scene, frame.status);
  cameras.show(scene, frame.status);
  draw();
}

link.connect();
follow();
setInterval(showStaleness, stillMS);
