// Sends a view's events and its final answers, and keeps trying until the server has them.

const BATCH = 200; // keeps a batch under the 64 KiB that a closing page may still send
const TIMEOUT_MS = 15_000;
const LONGEST_PAUSE_MS = 4000;
const STARS_KEPT = 12;
const SUPERSEDED = 409;
// Sending such a batch again could only block those behind it.
const HOPELESS = [400, 413];

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const clock = () => Math.round(performance.now());

export class Outbox {
  #count = 0;
  #sending = null;

  /** Requests go to siblings of `address`. `unsent` is the Memory of events that wait, and `saved` of the last stars taken.
   * `report` hears "saved", "offline", "superseded" or "refused". */
  constructor({ address, token, page, unsent, saved, report }) {
    Object.assign(this, { address, token, page, unsent, saved, report });
  }

  get pending() {
    return this.unsent.value;
  }

  /** Events that the server may not have had when it made this page. */
  get news() {
    return [...this.saved.value.filter(({ savedAt }) => savedAt >= performance.timeOrigin), ...this.pending];
  }

  add(type, fields = {}) {
    this.unsent.value = [...this.pending, { page: this.page, number: this.#count++, type, time_ms: clock(), ...fields }];
  }

  flush() {
    return (this.#sending ??= this.#sendAll().finally(() => (this.#sending = null)));
  }

  /** For a page that may be about to close: one try, beside any that is under way. */
  flushNow() {
    if (!this.#sending) return void this.flush();
    this.#request("events", JSON.stringify(this.pending.slice(-BATCH))).catch(() => {});
  }

  /** Send a form that closes the view, with all the events that are left. True if it was taken. */
  async close(action, form = new URLSearchParams()) {
    if (this.pending.length > BATCH) await this.flush();
    form.set("events", JSON.stringify(this.pending.slice(0, BATCH)));
    return (await this.post(action, form)).ok;
  }

  /** The server ignores repeats, so a request whose answer was lost is simply sent again. */
  async post(action, body) {
    for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
      const response = await this.#request(action, body).catch(() => null);
      const status = response?.status ?? 0;
      // A page from a Wi-Fi portal is no answer, whatever its status.
      const isTaken = status === 204 || (response?.ok && response.headers.get("Content-Type") === "application/json");
      const isRefused = status >= 400 && status < 500 && ![408, 429].includes(status);
      if (isRefused) this.report(status === SUPERSEDED ? "superseded" : "refused");
      if (isTaken || isRefused) return response;
      this.report("offline");
      await pause(wait * (0.5 + Math.random()));
    }
  }

  async #sendAll() {
    while (this.pending.length) {
      const batch = new Set(this.pending.slice(0, BATCH));
      const { ok, status } = await this.post("events", JSON.stringify([...batch]));
      if (!ok && ![SUPERSEDED, ...HOPELESS].includes(status)) return;
      const stars = [...batch].filter(({ type }) => ok && type === "rating").map((star) => ({ ...star, savedAt: Date.now() }));
      if (stars.length) this.saved.value = [...this.saved.value, ...stars].slice(-STARS_KEPT);
      this.unsent.value = this.pending.filter((event) => !batch.has(event));
      if (ok && !this.pending.length) this.report("saved");
    }
  }

  #request(action, body) {
    return fetch(new URL(`${action}?page=${this.page}&time_ms=${clock()}`, this.address), {
      method: "POST",
      body,
      headers: { "X-CSRFToken": this.token },
      redirect: "manual",
      keepalive: action === "events",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  }
}
