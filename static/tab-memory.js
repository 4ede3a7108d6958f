// A value that outlives a reload of the tab, where the browser allows storage at all.

export class TabMemory {
  #value;

  constructor(key, initial) {
    this.key = key;
    this.#value = initial;
    try {
      this.#value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
    } catch {}
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    try {
      sessionStorage.setItem(this.key, JSON.stringify(value));
    } catch {}
  }
}
