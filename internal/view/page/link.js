// The link to the daemon, by way of `robotnode view`.

const retryMS = 1000;
// Frames come five times a second at least, so a link this quiet is dead.
const deadMS = 4000;

export class Link {
  /** Why the link is down. */
  trouble = "";
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  #next = 0;

  get up() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Keeps the link up for as long as the page is open. */
  connect() {
    const socket = new WebSocket(new URL("link", location.href.replace(/^http/, "ws")));
    this.#socket = socket;
    let trouble = "the link to `robotnode view` is down. If that was started again, open its new address";
    const end = () => {
      clearTimeout(watchdog);
      socket.onclose = socket.onmessage = null;
      socket.close();
      this.trouble = trouble;
      for (const { reject } of this.#waiting.values()) reject(new Error("the link was lost, which cancels what this page began"));
      this.#waiting.clear();
      setTimeout(() => this.connect(), retryMS);
    };
    let watchdog = 0;
    const watch = () => {
      clearTimeout(watchdog);
      // A hidden page asks for nothing, so its silence means nothing.
      watchdog = setTimeout(() => (this.up && document.hidden ? watch() : end()), deadMS);
    };
    watch();
    socket.onclose = end;
    socket.onmessage = (event) => {
      const { id, result, error } = JSON.parse(event.data);
      const caller = this.#waiting.get(id);
      this.#waiting.delete(id);
      watch();
      this.trouble = "";
      if (!caller) trouble = error.message;
      else if (error) caller.reject(Object.assign(new Error(error.message), { name: error.code }));
      else caller.resolve(result);
    };
  }

  /**
   * Nothing is kept for later: a call made while the link is down fails at once.
   * @param {string} command @param {object} [params] @returns {Promise<any>}
   */
  call(command, params = {}) {
    return new Promise((resolve, reject) => {
      if (!this.up) return reject(new Error("the robot is not connected"));
      const id = ++this.#next;
      this.#waiting.set(id, { resolve, reject });
      this.#socket?.send(JSON.stringify({ id, command, params }));
    });
  }

  /** Latches the stop, by a request of its own that nothing can be ahead of. */
  async stop() {
    try {
      const response = await fetch("stop", { method: "POST", keepalive: true, signal: AbortSignal.timeout(deadMS) });
      if (!response.ok) throw new Error(await response.text());
    } catch (error) {
      this.#socket?.close(); // This at least ends a move that the page began.
      throw error;
    }
  }
}
