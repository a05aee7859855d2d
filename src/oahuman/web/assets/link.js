// The page's line to its visit. Requests go one at a time, so gestures arrive in the order in
// which they were made and an older view never replaces a newer one.

const PAUSES = { busy: 250, cutOff: 1000, idle: 10_000 }; // milliseconds between requests
const PATIENCE = 10_000;
const KEY = "oahuman-visit";

export class Link {
  #outbox = []; // gestures and files
  #further = new WeakSet(); // the files that add to the first photo
  #view = { token: sessionStorage.getItem(KEY) };
  #reopened = Boolean(this.#view.token);
  #cutOff = false;
  #wake = () => {};
  #draw;
  #notify;

  // `draw` is given each view, and `notify` the reason why the page cannot be used just now.
  constructor(draw, notify) {
    this.#draw = draw;
    this.#notify = notify;
    // The token is stored only while the page is away, so that a duplicated tab starts afresh.
    sessionStorage.removeItem(KEY);
    addEventListener("pagehide", ({ persisted }) => {
      const { token } = this.#view;
      if (!token) return;
      sessionStorage.setItem(KEY, token);
      if (!persisted) navigator.sendBeacon(`visits/${token}/closed`);
    });
    addEventListener("pageshow", () => sessionStorage.removeItem(KEY));
    document.addEventListener("visibilitychange", () => document.hidden || this.#wake());
    this.#run();
  }

  send(gestureOrFile) {
    this.#outbox.push(gestureOrFile);
    this.#showNotice();
    this.#wake();
  }

  add(file) {
    this.#further.add(file);
    this.send(file);
  }

  async #run() {
    for (;;) {
      this.#showNotice();
      try {
        await this.#exchange();
        this.#cutOff = false;
      } catch {
        this.#cutOff = true;
      }
      if (this.#outbox.length && !this.#cutOff) continue;
      this.#showNotice();
      if (this.#view.left && !this.#cutOff) this.#draw(this.#view);
      const pause = PAUSES[this.#cutOff ? "cutOff" : this.#view.busy ? "busy" : "idle"];
      await new Promise((resolve) => setTimeout((this.#wake = resolve), pause));
    }
  }

  #showNotice() {
    const file = this.#outbox.findLast((item) => item instanceof File);
    if (this.#cutOff) this.#notify("The server cannot be reached. Trying again…");
    else this.#notify(file ? `Reading ${file.name}…` : "");
  }

  // Sends the first thing in the outbox, or else only asks for the view.
  async #exchange() {
    const [next] = this.#outbox;
    if (this.#reopened) {
      await this.#request("POST", "/reopened");
      this.#reopened = false;
    }
    // A file goes only to a visit that is known to be there, so that it need not go twice.
    if (this.#view.token && (!next || next instanceof File)) await this.#request("GET", "");
    if (!next) return;
    if (!this.#view.token) await this.#request("PUT", "");
    if (next instanceof File) {
      try {
        const path = `/photo?name=${encodeURIComponent(next.name)}&also=${this.#further.has(next)}`;
        await this.#request("PUT", path, { body: next, signal: null });
      } catch {
        this.#outbox[0] = { kind: "unsent", name: next.name };
        return;
      }
    } else {
      // Numbered, so that the server takes it once even if it has to be sent again.
      await this.#request("PUT", `/gestures/${this.#view.gestures}`, {
        body: JSON.stringify(next),
        headers: { "Content-Type": "application/json" },
      });
    }
    this.#outbox.shift();
    if (!this.#view.token) this.#outbox = this.#outbox.filter((item) => item instanceof File);
  }

  // A visit that the server has forgotten is answered with a view that has no token.
  async #request(method, path, settings) {
    const { token } = this.#view;
    const address = token ? `visits/${token}${path}` : "visits";
    const signal = AbortSignal.timeout(PATIENCE);
    const answer = await fetch(address, { method, signal, ...settings });
    if (answer.status === 422) return; // a gesture that was refused would be refused again
    const body = await answer.json();
    const view = answer.ok ? body : body.detail;
    if (!view?.left) throw new Error(answer.statusText);
    this.#view = view;
  }
}
