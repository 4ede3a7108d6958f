// Delivers a stall plan on either player, and measures what the participant really got.
//
// A "wait" is any spell in which the participant wants the video to play and the picture stands
// still: the start-up, a planned stall, natural buffering, or getting going after a pause. Its
// clock stops while they pause, so a pause or a hidden tab counts as no part of it.

const POLL_MS = 100;
const LONGEST_LEAD_MS = 100;
const SHORTEST_BUFFERING_MS = 50;

export class StallScheduler extends EventTarget {
  #wanted = false; // whether the participant wants the video to play
  #ended = false;
  #stalls = [];
  #wait = { type: "startup", planned_ms: 0, spent: 0, since: null };
  #timer = 0;
  #askedAt = null;
  #lead_ms = 0; // how long this player takes to get going, learnt as it does

  /** `log(type, fields)` takes each event. A "change" is sent whenever `state` may differ. */
  constructor(media, log) {
    super();
    this.media = media;
    this.log = (type, fields) => log(type, { position_s: this.position, ...fields });
    media.addEventListener("moving", ({ detail }) => this.#moving(detail));
    media.addEventListener("frame", ({ detail }) => detail > this.#stalls[0]?.[0] && this.#advance(true));
    media.addEventListener("waiting", () => this.#buffering());
    media.addEventListener("paused", () => this.pause());
    media.addEventListener("blocked", () => this.pause("blocked"));
    media.addEventListener("reloaded", () => this.#advance());
    media.addEventListener("ended", () => this.#end());
  }

  get position() {
    return Math.round(this.media.position * 1000) / 1000;
  }

  get state() {
    if (this.#ended) return "ended";
    if (!this.#wanted) return "paused";
    return this.#wait && this.#wait.type !== "resume" ? "waiting" : "playing";
  }

  /** The planned length of the wait that is under way. */
  get planned_ms() {
    return this.#wait?.planned_ms ?? 0;
  }

  follow({ startup_ms, stalls }) {
    this.#stalls = [...stalls];
    if (this.#wait?.type === "startup") this.#wait.planned_ms = startup_ms;
    if (this.#wait?.type === "startup" && this.#held() > 0) this.media.pause();
    this.#advance();
  }

  play() {
    if (this.#wanted || this.#ended) return;
    this.#wanted = true;
    this.log("play");
    this.#wait ??= { type: "resume", planned_ms: 0, spent: 0 };
    this.#wait.since = performance.now();
    if (this.#wait.type === "startup" && this.#held() > 0) {
      // Safari lets a script start only an element that a tap has started before.
      this.media.play();
      this.media.pause();
    }
    this.#advance();
  }

  pause(type = "pause") {
    if (!this.#wanted) return;
    if (this.#wait) this.#wait.spent = this.#waited(performance.now());
    this.#wanted = false;
    this.#askedAt = null;
    this.media.pause();
    this.log(type);
    this.#advance();
  }

  /** The participant moves on. Buffering so far counts; a stall that they cut short does not. */
  stop() {
    if (this.#wait?.type === "buffering") this.#finishWait();
    this.pause("progress");
  }

  #waited(now) {
    return this.#wait.spent + (this.#wanted ? Math.max(now - this.#wait.since, 0) : 0);
  }

  /** How much longer the picture must be held. */
  #held() {
    return this.#wait.planned_ms - this.#lead_ms - this.#waited(performance.now());
  }

  /** Do what is due now, and set the timer for what is due next. */
  #advance(stallIsDue = false) {
    clearTimeout(this.#timer);
    if (this.#wanted && !this.#wait && this.#stalls.length) {
      const [planned_position_s, planned_ms] = this.#stalls[0];
      const left = 1000 * (planned_position_s + this.media.patience_s - this.media.position);
      if (left > 0 && !stallIsDue) {
        this.#timer = setTimeout(() => this.#advance(), Math.min(left, POLL_MS));
      } else {
        this.media.pause();
        this.#stalls.shift();
        this.#begin({ type: "stall", planned_ms, planned_position_s, position_s: this.position });
      }
    }
    if (this.#wanted && this.#wait) {
      if (this.#held() > 1) {
        this.#timer = setTimeout(() => this.#advance(), this.#held());
      } else {
        this.#askedAt = performance.now();
        this.media.play();
      }
    }
    this.dispatchEvent(new Event("change"));
  }

  #begin(wait) {
    this.#wait = { planned_ms: 0, spent: 0, since: performance.now(), ...wait };
  }

  #buffering() {
    if (!this.#wanted || (this.#wait && this.#wait.type !== "resume")) return;
    clearTimeout(this.#timer);
    this.#begin({ type: "buffering" });
    this.dispatchEvent(new Event("change"));
  }

  #moving(at) {
    // Started by a media key or by a click inside an embed: the plan still holds.
    if (document.hidden || this.#ended) return this.media.pause();
    this.play();
    if (!this.#wait) return;
    if (this.#held() > 1) return this.media.pause();
    if (this.#wait.type === "stall" && this.#askedAt !== null) {
      const took = Math.min(Math.max(at - this.#askedAt, 0), LONGEST_LEAD_MS);
      this.#lead_ms = (this.#lead_ms + took) / 2;
    }
    this.#finishWait(at);
    this.#advance();
  }

  #finishWait(at = performance.now()) {
    if (!this.#wait) return;
    const { type, spent, since, ...fields } = this.#wait;
    const duration_ms = Math.round(this.#waited(at));
    const brief = type === "buffering" && duration_ms < SHORTEST_BUFFERING_MS;
    this.#wait = null;
    if (type !== "resume" && !brief) this.log(type, { ...fields, duration_ms });
  }

  #end() {
    if (this.#ended) return;
    this.#finishWait();
    this.#wanted = false;
    this.#ended = true;
    this.log("ended");
    this.#advance();
  }
}
