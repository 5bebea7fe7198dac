// The bar at the foot of the stage, which says what is about to happen or what went wrong.

import { byId, make, sentence, setMessage, setText } from "./dom.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} [text]
 * @property {string} [tone]
 * @property {Preview} [preview] is drawn for as long as the question stands.
 * @property {Record<string, () => void>} [actions] are buttons. The last takes the focus,
 * @property {boolean} [waiting] unless the answer is awaited elsewhere.
 * @property {() => void} [dismissed]
 */

export class Prompt {
  /** @type {Question | undefined} */
  current;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Shows a question in place of the last, or with none clears the bar. @param {Question} [question] */
  ask(question) {
    this.current = question;
    byId("prompt").hidden = !question;
    byId("prompt").dataset.tone = question?.tone ?? "";
    setText(byId("prompt-title"), question?.title ?? "");
    setMessage(byId("prompt-text"), question?.text ?? "");
    const dismiss = make("button", "", question?.actions || question?.dismissed ? "Cancel" : "Dismiss");
    dismiss.id = "dismiss";
    dismiss.onclick = () => {
      this.ask();
      question?.dismissed?.();
    };
    const buttons = Object.entries(question?.actions ?? {}).map(([label, onclick]) =>
      Object.assign(make("button", "", label), { onclick }),
    );
    byId("prompt-buttons").replaceChildren(dismiss, ...buttons);
    const main = buttons.at(-1);
    if (main && !question?.waiting) Object.assign(main, { id: "confirm", className: "primary" }).focus({ preventScroll: true });
    if (question) byId("prompt").scrollIntoView({ block: "nearest" });
    this.#changed();
  }

  /** @param {unknown} error @param {Preview} [preview] */
  fail(error, preview) {
    const { name, message } = /** @type {Error} */ (error);
    this.ask({ title: sentence(name.toLowerCase().replaceAll("_", " ")), text: message, tone: "bad", preview });
  }
}
