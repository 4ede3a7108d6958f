// Delivers a stall plan on either player, and measures what the participant really got.
//
// A "wait" is any spell in which the participant wants the video to play and the picture stands
// still: the start-up, a planned stall, natural buffering, or getting going after a pause. Its
// clock stops while they pause, so a pause or a hidden tab counts as no part of it.
//
// A player has position, duration, rate, isRunning, isMoving, isOtherVideo, patience_s and slack_s,
// and does play, pause, goTo and resetRate. It sends the events that the constructor hears.

import { Playhead } from "./playhead.js";

const POLL_MS = 100;
const LONGEST_LEAD_MS = 100;
const SHORTEST_BUFFERING_MS = 50;
const MOST_OVERRIDES = 100;

export class StallScheduler extends EventTarget {
  #wanted = false; // whether the participant wants the video to play
  #stopped = false;
  #ended;
  #playhead;
  #stalls;
  #waited_to_s; // the last planned wait that was sat through: -1 for none, 0 for the start-up
  #wait = null;
  #timer = 0;
  #askedAt = null;
  #lead_ms = 0; // how long this player takes to get going, learnt as it does
  #overrides = 0;

  /** `log(type, fields)` takes each event. A "change" is sent whenever `state` may differ. */
  constructor(media, { startup_ms, stalls }, place, log) {
    super();
    this.media = media;
    this.log = (type, fields) => this.#stopped || log(type, { position_s: this.position, ...fields });
    this.#playhead = new Playhead(media, place.position_s, {
      onOverride: (detail) => this.#overrides++ < MOST_OVERRIDES && this.log("override", { detail }),
      onRestored: () => this.#restored(),
    });
    [this.#ended, this.#waited_to_s] = [place.ended, place.waited_to_s];
    this.follow(stalls);
    if (place.waited_to_s < 0 && place.position_s < 1) this.#begin({ type: "startup", planned_ms: startup_ms });
    else if (place.sat_ms && this.#stalls.length) this.#beginStall();
    if (this.#wait) this.#wait.spent = place.sat_ms;

    const on = (type, listener) => media.addEventListener(type, ({ detail }) => listener(detail));
    on("moving", (at) => this.#moving(at));
    on("frame", (to_s) => to_s > this.#stalls[0]?.[0] && this.#advance(true));
    on("jumped", () => this.#advance());
    on("waiting", () => this.#buffering());
    on("asked", () => this.play());
    on("paused", () => this.pause());
    on("blocked", () => this.pause("blocked"));
    on("reloaded", () => this.#restored());
    on("ended", () => this.#end());
    this.#timer = setTimeout(() => this.#advance());
  }

  get position() {
    return Math.round(this.#playhead.position * 1000) / 1000;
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

  /** Where a later page would take up the video. */
  get place() {
    const sat_ms = this.#isPlannedWait() ? Math.round(this.#waited(performance.now())) : 0;
    return { position_s: this.position, waited_to_s: this.#waited_to_s, sat_ms, ended: this.#ended };
  }

  follow(stalls) {
    const done_s = this.#wait?.planned_position_s ?? this.#waited_to_s;
    this.#stalls = stalls.filter(([at_s]) => at_s > done_s);
  }

  play() {
    if (this.#wanted || this.#ended || this.#stopped) return;
    if (!this.#wait) this.#begin({ type: "resume" });
    this.#wait.since = performance.now();
    this.#wanted = true;
    this.log("play");
    if (this.#held() > 0) this.media.unlock();
    this.#advance();
  }

  pause(type = "pause") {
    if (!this.#wanted) return;
    this.#playhead.check();
    this.#reportWait();
    if (this.#wait) this.#wait.spent = this.#waited(performance.now());
    this.#wanted = false;
    this.#askedAt = null;
    this.media.pause();
    this.log(type);
    this.#advance();
  }

  /** Log how things stand, in case this page is never heard from again. */
  report() {
    if (this.state === "waiting") this.#reportWait();
    else if (this.state === "playing") this.log("progress");
  }

  /** The participant moves on, here or in another tab. */
  stop() {
    this.pause("progress");
    this.#stopped = true;
  }

  #isPlannedWait() {
    return this.#wait?.type === "startup" || this.#wait?.type === "stall";
  }

  #waited(now) {
    return this.#wait.spent + (this.#wanted ? Math.max(now - this.#wait.since, 0) : 0);
  }

  /** How much longer the picture must be held. */
  #held() {
    return this.#wait.planned_ms - this.#lead_ms - this.#waited(performance.now());
  }

  /** Do what is due now, and set the timer for what is due next. */
  #advance(frameIsDue = false) {
    this.#playhead.check();
    let next_ms = POLL_MS;
    if (this.#wanted && !this.#wait && this.#stalls.length && !this.#playhead.isAstray) {
      const left_ms = 1000 * (this.#stalls[0][0] + this.media.patience_s - this.#playhead.position);
      if (left_ms > 0 && !frameIsDue) next_ms = left_ms;
      else {
        this.media.pause();
        this.#beginStall();
      }
    }
    if (this.#wanted && this.#wait && this.#askedAt === null) {
      if (this.#held() > 1) next_ms = this.#held();
      else {
        this.#askedAt = performance.now();
        this.media.play();
      }
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#advance(), Math.min(next_ms, POLL_MS));
    this.dispatchEvent(new Event("change"));
  }

  #begin(wait) {
    this.#askedAt = null;
    this.#wait = { planned_ms: 0, spent: 0, since: performance.now(), ...wait };
  }

  /** Of several that are overdue, as after a plan that came late, only the last is delivered. */
  #beginStall() {
    while (this.#stalls[1]?.[0] <= this.position) this.#stalls.shift();
    const [planned_position_s, planned_ms] = this.#stalls.shift();
    this.#begin({ type: "stall", planned_ms, planned_position_s, position_s: this.position });
  }

  #buffering() {
    if (!this.#wanted || (this.#wait && this.#wait.type !== "resume")) return;
    this.#begin({ type: "buffering" });
    this.#askedAt = this.#wait.since;
    this.#advance();
  }

  /** The player is back on the right content, and may have stopped on the way. */
  #restored() {
    if (this.media.isMoving) return this.#moving(performance.now());
    if (!this.#wanted) return;
    if (!this.#wait) this.#begin({ type: "resume" });
    this.#askedAt = null;
  }

  #moving(at) {
    this.#playhead.check();
    if (this.#playhead.isAstray) return;
    // Started by a media key or by a click inside an embed: the plan still holds.
    if (document.hidden || this.#ended || this.#stopped) return this.media.pause();
    this.play();
    if (!this.#wait) return;
    if (this.#held() > 1) return this.media.pause();
    // On a busy machine Firefox's frames run ahead of its clock, which dates the first one too early.
    at = Math.max(at, this.#askedAt ?? at);
    if (this.#wait.type === "stall" && this.#askedAt !== null) {
      this.#lead_ms = (this.#lead_ms + Math.min(at - this.#askedAt, LONGEST_LEAD_MS)) / 2;
    }
    this.#finishWait(at);
    this.#advance();
  }

  /** A planned wait is reported with its length so far, and buffering in pieces that add up. */
  #reportWait() {
    if (!this.#wait) return;
    const now = performance.now();
    const isLogged = this.#logWait(this.#wait, this.#waited(now), { detail: "cut short" });
    if (isLogged && this.#wait.type === "buffering") Object.assign(this.#wait, { spent: 0, since: now });
  }

  #finishWait(at = performance.now()) {
    if (!this.#wait) return;
    const [wait, length_ms] = [this.#wait, this.#waited(at)];
    if (this.#isPlannedWait()) this.#waited_to_s = wait.planned_position_s ?? 0;
    this.#wait = null;
    this.#logWait(wait, length_ms);
  }

  #logWait({ type, spent, since, ...fields }, length_ms, more) {
    const counts = type !== "resume" && (type !== "buffering" || length_ms >= SHORTEST_BUFFERING_MS);
    if (counts) this.log(type, { ...fields, duration_ms: Math.round(length_ms), ...more });
    return counts;
  }

  #end() {
    this.#playhead.check();
    if (this.#ended || this.#playhead.isAstray) return;
    this.#finishWait();
    this.#wanted = false;
    this.#ended = true;
    this.log("ended");
    this.#advance();
  }
}
