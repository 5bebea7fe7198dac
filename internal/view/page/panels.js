// The read-outs: the arm's state, the joints, the sensors and the recent commands.

import { byId, fill, fixed, make, sentence, setMessage, setText } from "./dom.js";
import { clamp } from "./orbit.js";

/** @type {Record<string, string>} */
const tones = {
  holding: "good",
  moving: "busy",
  latched: "bad",
  not_ready: "warn",
  connected: "good",
  connecting: "warn",
  reconnecting: "warn",
  "waiting for approval": "warn",
  refused: "bad",
};

/** @param {string} id @param {string} state @param {string} text */
function showPill(id, state, text) {
  byId(id).dataset.tone = tones[state] ?? "";
  setText(byId(id), text);
}

/** @param {Scene} scene @param {Frame} frame */
export function showState(scene, { status, latch }) {
  const { arm, gateway } = status;
  document.title = `${scene.arm} · robotnode`;
  setText(byId("arm"), scene.arm);
  document.body.classList.toggle("latched", latch !== undefined);
  byId("mock").hidden = !status.mock;
  showPill("state", arm.state, `Arm ${arm.state.replace("_", " ").replace("holding", "holding still")}`);
  showPill("gateway", gateway.state, `Gateway ${gateway.state}`);
  setMessage(byId("gateway-detail"), gateway.detail ?? `\`${gateway.url}\``);
  for (const axis of /** @type {const} */ (["x", "y", "z"])) setText(byId(`at-${axis}`), fixed(arm.position?.[axis]));
  setText(byId("at-pitch"), `${fixed(arm.pitch_deg, 0)}°`);
  setText(
    byId("source"),
    !arm.position ? "Position unknown" : scene.measured ? "Tip, measured in mm" : "Tip, as commanded in mm",
  );
  byId("gripper").hidden = scene.gripper.kind === "none";
  setText(
    byId("grip"),
    sentence(status.gripper) + (status.gripper_width_mm === undefined ? "" : ` · ${fixed(status.gripper_width_mm, 0)} mm`),
  );

  byId("fault").hidden = !status.fault;
  setText(byId("fault-title"), latch ? "The stop is latched." : "The arm cannot move.");
  setMessage(
    byId("fault-text"),
    latch ? `${latch}. Reset clears it once its cause is gone, and moves nothing.` : (status.fault ?? ""),
  );
  fill(byId("warnings"), status.warnings, () => status.warnings.map((text) => setMessage(make("li", ""), text)));
}

// The daemon warns at the first of these temperatures, and refuses most actions at the second.
const [warmC, hotC] = [55, 60];

/** @param {Scene} scene @param {Status} status @param {(joint: string, way: number) => void} jog */
export function showJoints(scene, status, jog) {
  const list = byId("joints");
  const names = status.servos?.gripper ? [...scene.joints, "gripper"] : scene.joints;
  list.parentElement?.classList.toggle("unmeasured", !scene.measured);
  fill(list, names, () =>
    names.map((name, i) => {
      const buttons = [-1, 1].map((way) => {
        const button = make("button", "acts", way < 0 ? "−" : "+");
        button.ariaLabel = `${way < 0 ? "Decrease" : "Increase"} ${name}`;
        button.onclick = () => jog(name, way);
        return button;
      });
      const gauge = make("div", "gauge", make("span", "name", name), make("span", "angle"), make("div", "track"));
      return make(
        "li",
        "",
        gauge,
        make("span", "load"),
        make("span", "heat"),
        make("div", "nudge", ...(i < scene.joints.length ? buttons : [])),
      );
    }),
  );
  names.forEach((name, i) => {
    const [angle, track, load, heat] = /** @type {NodeListOf<HTMLElement>} */ (
      list.children[i].querySelectorAll(".angle, .track, .load, .heat")
    );
    const [servo, jaws] = [status.servos?.[name], i === scene.joints.length];
    const value = jaws ? status.gripper_width_mm : status.arm.joints_deg?.[name];
    const [low, high] = jaws ? [0, scene.gripper.widest_mm ?? 1] : scene.limits.joints_deg[name];
    const [zero, at] = [0, value ?? 0].map((v) => clamp((v - low) / (high - low), 0, 1));
    setText(angle, fixed(value) + (jaws ? " mm" : "°"));
    track.style.cssText = `--from: ${Math.min(zero, at)}; --to: ${Math.max(zero, at)}; --at: ${at}`;
    setText(load, servo ? `${Math.abs(servo.load_percent)}%` : "–");
    setText(heat, servo ? `${servo.temp_c}°C` : "–");
    heat.dataset.tone = !servo || servo.temp_c < warmC ? "" : servo.temp_c < hotC ? "warn" : "bad";
  });
}

const [plotMS, sampleMS] = [60_000, 400];
/** Each quantity's last minute, as times and values. @type {Map<string, [number, number][]>} */
const history = new Map();
let sampled = -Infinity;

/** @param {Status} status */
export function showSensors({ sensors }) {
  const now = performance.now();
  if (now - sampled < sampleMS) return;
  sampled = now;
  const tiles = Object.entries(sensors).flatMap(([sensor, { values, error }]) => {
    if (error || !values)
      return [make("li", "failed", make("span", "name", sensor), make("span", "", sentence(error ?? "no reading yet")))];
    return Object.entries(values).map(([quantity, { value, unit }]) => {
      const name = sensor === quantity ? sensor : `${sensor} ${quantity.replaceAll("_", " ")}`;
      const samples = (history.get(name) ?? []).filter(([time]) => now - time < plotMS);
      samples.push([now, value]);
      history.set(name, samples);
      const reading =
        unit === "bool" ? [value ? "yes" : "no"] : [String(Number(value.toPrecision(6))), make("small", "", ` ${unit}`)];
      return Object.assign(make("li", "", make("span", "name", name), make("b", "", ...reading), plot(samples, now)), {
        title: name,
      });
    });
  });
  byId("sensors").replaceChildren(...tiles);
}

/** @param {[number, number][]} samples @param {number} now */
function plot(samples, now) {
  const values = samples.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // A steady value's noise stays small.
  const range = Math.max(high - low, 0.02 * Math.abs(high), 1e-9);
  const span = Math.max(now - samples[0][0], sampleMS);
  const steps = samples.map(([time, value], i) => {
    const joined = i > 0 && time - samples[i - 1][0] < 5 * sampleMS;
    return `${joined ? "L" : "M"}${100 - (100 * (now - time)) / span} ${10 - (16 * (value - (low + high) / 2)) / range}`;
  });
  const [svg, line] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 100 20");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  line.setAttribute("d", steps.join(""));
  svg.append(line);
  return svg;
}

/** @param {Status} status */
export function showRecent({ recent }) {
  fill(byId("recent"), recent, () =>
    recent.toReversed().map(({ command, params, outcome, message, duration_ms, timestamp }) => {
      const rehearsed = outcome === "ok" && params?.includes('"dry_run":true');
      const badge = make("span", "outcome", rehearsed ? "dry run" : outcome);
      badge.dataset.tone = rehearsed ? "" : outcome === "ok" ? "good" : "bad";
      const call = make("span", "call", make("b", "", command), " ", make("code", "", params === "{}" ? "" : (params ?? "")));
      call.title = call.textContent;
      const when = make("time", "", new Date(timestamp).toLocaleTimeString([], { hourCycle: "h23" }));
      const row = make("li", "", when, call, make("span", "took", `${fixed(duration_ms / 1000)} s`), badge);
      if (message) row.append(make("p", "", sentence(message)));
      return row;
    }),
  );
}
