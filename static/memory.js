// A value that outlives the page, where the browser allows storage at all.

const PREFIX = "qosrec/";

export class Memory {
  #value;
  #isKept = true;

  /** `storage` is "localStorage", which all tabs share, or "sessionStorage". */
  constructor(storage, key, initial) {
    Object.assign(this, { storage, key: PREFIX + key });
    this.#value = JSON.parse(this.#use((kept) => kept.getItem(this.key)) ?? "null") ?? initial;
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    if (this.#isKept) this.#use((kept) => kept.setItem(this.key, JSON.stringify(value)));
  }

  /** Call `listener` when another tab changes the value. */
  watch(listener) {
    addEventListener("storage", ({ key, newValue }) => key === this.key && newValue && listener());
  }

  /** Leave the stored value to another tab. */
  release() {
    this.#isKept = false;
  }

  erase() {
    this.release();
    this.#use((kept) => kept.removeItem(this.key));
  }

  #use(action) {
    try {
      return action(window[this.storage]);
    } catch {
      return null;
    }
  }
}
