// The site's own <video>, behind the interface that the stall scheduler drives.

import { pause } from "../outbox.js";
import { canJoin, feed } from "./pieces.js";

const RETRIES_MS = [250, 1000, 3000];
const OUTAGE_POLL_MS = 1000;
const PROBE_TIMEOUT_MS = 10_000;
const SETTLED_S = 0.3;
const LONGEST_FRAME_S = 0.1;

async function siteAnswers() {
  const options = { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
  return (await fetch(location.href, options).catch(() => null))?.ok;
}

export class OwnVideo extends EventTarget {
  #ownPauses = 0;
  #watch = 0;
  #stoppedAt = 0; // on the element's own clock
  #resumeAt; // where the video will stand once it has loaded, and null from then on
  #offset_s = null; // some files' clocks do not start at zero
  #stated_s = NaN;
  #failed = { at_s: -Infinity, times: 0 };
  #isUnlocked = false;
  /** Frames start a stall; the clock does so this much later, if none is presented. */
  patience_s = 0.06;
  /** How far the clock may leap in honest playback. */
  slack_s = 0.6;
  /** Movement is always announced, by the frames. */
  isMoving = false;
  isOtherVideo = false;

  /** `source` is a file's address, or the tracks of pieces to join. */
  constructor(video, source, start_s, expected_s) {
    super();
    Object.assign(this, { video, source, expected_s });
    this.#load();
    this.#resumeAt = start_s;
    video.addEventListener("loadedmetadata", () => (this.#stated_s ||= video.duration));
    video.addEventListener("loadeddata", () => this.#loaded());
    // Media keys and notification controls reach the element directly.
    video.addEventListener("pause", () => {
      if (this.#ownPauses > 0) return void this.#ownPauses--;
      this.#stoppedAt = video.currentTime;
      if (!video.ended && !video.error) this.#send("paused");
    });
    video.addEventListener("play", () => this.#watchForMovement(this.#stoppedAt));
    video.addEventListener("waiting", () => {
      this.#send("waiting");
      this.#watchForMovement();
    });
    video.addEventListener("seeking", () => {
      this.#send("jumped");
      this.#watchForMovement();
    });
    video.addEventListener("ended", () => video.ended && this.#send("ended"));
    video.addEventListener("error", () => this.#recover());
    video.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#announceFrames(LONGEST_FRAME_S, Infinity);
    navigator.mediaSession?.setActionHandler("seekto", () => {});
  }

  get position() {
    return this.#resumeAt ?? Math.max(this.video.currentTime - this.#offset_s, 0);
  }

  /** With an offset, one kind of file states its length, and another the time of its end. */
  get duration() {
    if (!this.#offset_s) return this.#offset_s === null ? NaN : this.video.duration;
    const isLength = this.#stated_s <= this.#offset_s || Math.abs(this.#stated_s - this.expected_s) < 1;
    return isLength ? this.#stated_s : this.#stated_s - this.#offset_s;
  }

  get rate() {
    return this.video.playbackRate;
  }

  get isRunning() {
    return !this.video.paused;
  }

  set muted(muted) {
    this.video.muted = muted;
  }

  play() {
    this.#isUnlocked = true;
    this.video.play().catch((error) => {
      if (error.name === "NotAllowedError") this.#send("blocked");
    });
    this.#watchForMovement(this.#stoppedAt);
  }

  pause() {
    if (this.video.paused) return;
    this.#ownPauses++;
    this.#stoppedAt = this.video.currentTime;
    this.#watch++;
    this.video.pause();
  }

  /** Safari lets a script start only an element that a tap has started before. */
  unlock() {
    if (!this.#isUnlocked) this.play();
    this.pause();
  }

  goTo(position_s) {
    this.video.currentTime = position_s + this.#offset_s;
  }

  resetRate() {
    this.video.playbackRate = this.video.defaultPlaybackRate = 1;
  }

  #load() {
    if (typeof this.source === "string") this.video.src = this.source;
    else if (canJoin(this.source)) feed(this.video, this.source, this.expected_s);
    else setTimeout(() => this.#send("unusable", "old browser"));
  }

  /** From a host that sends no ranges the video cannot be taken up part-way, and starts again. */
  #loaded() {
    const { currentTime } = this.video;
    this.#offset_s ??= currentTime > this.slack_s ? currentTime : 0;
    if (this.#resumeAt) this.goTo(this.#resumeAt);
    this.#resumeAt = null;
    this.#send("reloaded");
    this.#watchForMovement();
  }

  /** Pausing just after a frame appears keeps that frame on screen; a timer lands on either side. */
  #announceFrames(frame_s, previous) {
    this.video.requestVideoFrameCallback?.((_, { mediaTime }) => {
      if (mediaTime - previous > 0.005) frame_s = Math.min(frame_s, mediaTime - previous);
      const at_s = mediaTime - this.#offset_s;
      // A frame may still arrive from before a seek.
      if (Math.abs(at_s - this.position) < this.slack_s) this.#send("frame", at_s + 0.75 * frame_s);
      this.#announceFrames(frame_s, mediaTime);
    });
  }

  /** "playing" fires before the picture moves, and the element's clock jumps as it starts, so the
   * moment comes from the first new frame. A video that is scrolled out of sight may present none. */
  #watchForMovement(from = this.video.currentTime) {
    const watch = ++this.#watch;
    this.#stoppedAt = from;
    const isCurrent = () => watch === this.#watch && !this.video.paused && this.#resumeAt === null;
    const moved = (at, time_s) => {
      this.#watch++;
      this.#send("moving", at - 1000 * (time_s - from));
    };
    const onFrame = (_, { mediaTime, expectedDisplayTime }) => {
      if (isCurrent() && mediaTime > from) moved(expectedDisplayTime, mediaTime);
      else if (isCurrent()) this.video.requestVideoFrameCallback(onFrame);
    };
    const onTimer = () => {
      if (isCurrent() && this.video.currentTime > from + SETTLED_S) moved(performance.now(), this.video.currentTime);
      else if (isCurrent()) setTimeout(onTimer, 50);
    };
    this.video.requestVideoFrameCallback?.(onFrame);
    onTimer();
  }

  /** An outage is no fault of the video. It has failed only if it keeps failing while the site answers. */
  async #recover() {
    const { code } = this.video.error;
    this.#resumeAt = this.position;
    this.#send("waiting");
    if (this.#resumeAt > this.#failed.at_s + 1) this.#failed = { at_s: this.#resumeAt, times: 0 };
    while (!(await siteAnswers())) {
      this.#failed.times = 0;
      await pause(OUTAGE_POLL_MS);
    }
    if (this.#failed.times === RETRIES_MS.length) return this.#send("failed", `media ${code}`);
    await pause(RETRIES_MS[this.#failed.times++]);
    this.#ownPauses = 0;
    this.#load();
    this.#send("reloaded");
  }

  #send(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
