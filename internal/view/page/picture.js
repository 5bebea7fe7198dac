// A camera's picture, with a mark that a click or the keys put on it.

import { byId } from "./dom.js";
import { clamp } from "./orbit.js";

/** @type {Record<string, [number, number]>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Picture {
  /** When the picture came. */
  taken = -Infinity;
  #image = /** @type {HTMLImageElement} */ (byId("photo"));
  #size = { width: 0, height: 0 };
  /** @type {Pixel | undefined} */
  #mark;

  /** @param {(pixel: Pixel) => void} chosen */
  constructor(chosen) {
    const frame = byId("picture");
    frame.onclick = ({ clientX, clientY }) => {
      const box = frame.getBoundingClientRect();
      this.mark({
        u: ((clientX - box.left) / box.width) * this.#size.width,
        v: ((clientY - box.top) / box.height) * this.#size.height,
      });
      if (this.#mark) chosen(this.#mark);
    };
    frame.onkeydown = (event) => {
      const { u, v } = this.#mark ?? { u: this.#size.width / 2, v: this.#size.height / 2 };
      const [way, step] = [arrows[event.key], event.shiftKey ? 1 : 10];
      if (way) this.mark({ u: u + step * way[0], v: v + step * way[1] });
      else if (event.key === "Enter" && !event.repeat && this.#mark) chosen(this.#mark);
      else return;
      event.preventDefault();
    };
  }

  get marked() {
    return this.#mark;
  }

  /** Shows a picture, or none. @param {Photo} [photo] */
  show(photo) {
    const thumbnail = /** @type {HTMLImageElement} */ (byId("thumbnail"));
    byId("picture").hidden = thumbnail.hidden = !photo;
    if (!photo) return;
    this.taken = performance.now();
    this.#size = photo;
    this.#image.src = thumbnail.src = `data:image/jpeg;base64,${photo.base64}`;
    byId("picture").style.setProperty("--aspect", String(photo.width / photo.height));
  }

  /** Marks a pixel, and magnifies it in the far corner, since a finger hides what it touches. @param {Pixel} [pixel] */
  mark(pixel) {
    const { width, height } = this.#size;
    const loupe = /** @type {HTMLCanvasElement} */ (byId("loupe"));
    this.#mark = pixel && { u: clamp(Math.round(pixel.u), 0, width - 1), v: clamp(Math.round(pixel.v), 0, height - 1) };
    byId("mark").hidden = loupe.hidden = !pixel;
    if (!this.#mark) return;
    const { u, v } = this.#mark;
    byId("mark").style.cssText = `left: ${(100 * u) / width}%; top: ${(100 * v) / height}%`;
    loupe.classList.toggle("right", u < width / 2);
    const context = /** @type {CanvasRenderingContext2D} */ (loupe.getContext("2d"));
    const [span, middle] = [width / 16, loupe.width / 2];
    context.reset();
    context.drawImage(this.#image, u - span / 2, v - span / 2, span, span, 0, 0, loupe.width, loupe.height);
    context.fillStyle = getComputedStyle(loupe).color;
    context.fillRect(middle - 1, 0, 2, loupe.height);
    context.fillRect(0, middle - 1, loupe.width, 2);
  }
}
