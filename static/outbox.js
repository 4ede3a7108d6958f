// Sends a view's events and its final answers, and keeps trying until the server has them.

import { TabMemory } from "./tab-memory.js";

const BATCH = 200; // keeps a batch under the 64 KiB that a closing page may still send
const TIMEOUT_MS = 15_000;
const LONGEST_PAUSE_MS = 4000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Outbox {
  #page = crypto.getRandomValues(new Uint32Array(1))[0] >>> 1;
  #count = 0;
  #sending = false;
  #unsent;

  /** Requests go to siblings of `address`. `report` hears "saved", "offline" or "refused". */
  constructor({ address, token, key, report }) {
    Object.assign(this, { address, token, report });
    this.#unsent = new TabMemory(key, []);
  }

  get pending() {
    return this.#unsent.value;
  }

  add(type, fields = {}) {
    const time_ms = Math.round(performance.now());
    this.#unsent.value = [...this.pending, { page: this.#page, number: this.#count++, type, time_ms, ...fields }];
  }

  async flush() {
    if (this.#sending || !this.pending.length) return;
    this.#sending = true;
    while (this.pending.length) {
      const batch = this.pending.slice(0, BATCH);
      await this.post("events", JSON.stringify(batch));
      this.#forget(batch);
    }
    this.#sending = false;
    this.report("saved");
  }

  /** For a page that may be about to close: one try, beside any that is under way. */
  flushNow() {
    if (!this.#sending) return void this.flush();
    this.#request("events", JSON.stringify(this.pending.slice(0, BATCH))).catch(() => {});
  }

  /** Send a form that closes the view, with all the events that are left. */
  async close(action, form = new URLSearchParams()) {
    while (this.pending.length > BATCH) await Promise.all([this.flush(), pause(100)]);
    const batch = [...this.pending];
    form.set("events", JSON.stringify(batch));
    await this.post(action, form);
    this.#forget(batch);
  }

  /** The server ignores repeats, so a request whose answer was lost is simply sent again. */
  async post(action, body) {
    for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_PAUSE_MS)) {
      const response = await this.#request(action, body).catch(() => null);
      if (response?.ok || response?.type === "opaqueredirect") return response;
      if (response && response.status < 500 && ![408, 429].includes(response.status)) {
        this.#forget(this.pending);
        this.report("refused");
        throw new Error(`${action} was refused with ${response.status}`);
      }
      this.report("offline");
      await pause(wait * (0.5 + Math.random()));
    }
  }

  #request(action, body) {
    return fetch(new URL(action, this.address), {
      method: "POST",
      body,
      headers: { "X-CSRFToken": this.token },
      redirect: "manual",
      keepalive: action === "events",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  }

  #forget(batch) {
    const sent = new Set(batch);
    this.#unsent.value = this.pending.filter((event) => !sent.has(event));
  }
}
