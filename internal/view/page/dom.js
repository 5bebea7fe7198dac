// Names and messages come from outside, so they reach the page only as text, through these.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** The value of the chosen radio button of a group. @param {string} name */
export const chosen = (name) => /** @type {HTMLInputElement} */ (document.querySelector(`[name="${name}"]:checked`)).value;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Leaves unchanged text alone, so that it can be selected and is not read out again. @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const builtFrom = new WeakMap();

/**
 * Builds an element's children anew only when their source changes, which keeps the focus.
 * @param {Element} element @param {unknown} source @param {() => Node[]} build
 */
export function fill(element, source, build) {
  const key = JSON.stringify(source);
  if (builtFrom.get(element) === key) return;
  builtFrom.set(element, key);
  element.replaceChildren(...build());
}

/** Sets a message, with what is between backticks in the type of a command. @param {Element} element @param {string} text */
export function setMessage(element, text) {
  fill(element, text, () =>
    sentence(text)
      .split("`")
      .map((part, i) => make(i % 2 ? "code" : "span", "", part)),
  );
  return element;
}

/** @param {number | undefined} value */
export function fixed(value, digits = 1) {
  if (value === undefined) return "–";
  const size = Math.abs(value).toFixed(digits);
  return value < 0 && Number(size) > 0 ? `−${size}` : size;
}

/** @param {Vec} p */
export const place = (p) => p.map((value, i) => `${"xyz"[i]} ${fixed(value, 0)}`).join(", ");

/** Capitalises a first word, but not a name such as wrist_roll. @param {string} text */
export const sentence = (text) => text.replace(/^(?!robotnode)[a-z](?=[a-z]*( |$))/, (letter) => letter.toUpperCase());

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
