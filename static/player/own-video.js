// The site's own <video>, behind the interface that the stall scheduler drives.
// It sends: moving (with the moment), frame (with the last position that it stands for), paused,
// waiting, blocked, reloaded, ended, failed (with a code).

const NETWORK_RETRIES = 3;
const RETRY_MS = 2000;
const SETTLED_S = 0.3;
const LONGEST_FRAME_S = 0.1;

export class OwnVideo extends EventTarget {
  #ownPauses = 0;
  #retries = 0;
  #watch = 0;
  #stoppedAt;
  /** Frames start a stall; the clock does so this much later, if none is presented. */
  patience_s = 0.06;

  constructor(video, source, start_s) {
    super();
    this.video = video;
    video.src = source;
    video.currentTime = this.#stoppedAt = start_s;
    this.ready = new Promise((resolve) => video.addEventListener("loadedmetadata", resolve));
    // Media keys and notification controls reach the element directly.
    video.addEventListener("pause", () => {
      if (this.#ownPauses > 0) this.#ownPauses--;
      else if (!video.ended) this.#send("paused");
    });
    video.addEventListener("play", () => this.#watchForMovement(this.#stoppedAt));
    video.addEventListener("waiting", () => {
      this.#send("waiting");
      this.#watchForMovement(this.position);
    });
    video.addEventListener("ended", () => this.#send("ended"));
    video.addEventListener("error", () => this.#recover());
    video.addEventListener("ratechange", () => (video.playbackRate = 1));
    video.addEventListener("contextmenu", (event) => event.preventDefault());
    this.#announceFrames(LONGEST_FRAME_S, Infinity);
    navigator.mediaSession?.setActionHandler("seekto", () => {});
  }

  get position() {
    return this.video.currentTime;
  }

  get duration() {
    return this.video.duration;
  }

  set muted(muted) {
    this.video.muted = muted;
  }

  play() {
    this.video.play().catch((error) => {
      if (error.name === "NotAllowedError") this.#send("blocked");
    });
  }

  pause() {
    if (!this.video.paused) this.#ownPauses++;
    this.#stoppedAt = this.position;
    this.#watch++;
    this.video.pause();
  }

  /** Pausing just after a frame appears keeps that frame on screen; a timer lands on either side. */
  #announceFrames(frame_s, previous) {
    this.video.requestVideoFrameCallback?.((_, { mediaTime }) => {
      if (mediaTime - previous > 0.005) frame_s = Math.min(frame_s, mediaTime - previous);
      this.#send("frame", mediaTime + 0.75 * frame_s);
      this.#announceFrames(frame_s, mediaTime);
    });
  }

  /** "playing" fires before the picture moves, and the element's clock jumps as it starts, so the
   * moment comes from the first new frame. A video that is scrolled out of sight may present none. */
  #watchForMovement(from) {
    const watch = ++this.#watch;
    const isCurrent = () => watch === this.#watch && !this.video.paused;
    const moved = (at, position) => {
      this.#watch++;
      this.#send("moving", at - 1000 * (position - from));
    };
    const onFrame = (_, { mediaTime, expectedDisplayTime }) => {
      if (isCurrent() && mediaTime > from) moved(expectedDisplayTime, mediaTime);
      else if (isCurrent()) this.video.requestVideoFrameCallback(onFrame);
    };
    const onTimer = () => {
      if (isCurrent() && this.position > from + SETTLED_S) moved(performance.now(), this.position);
      else if (isCurrent()) setTimeout(onTimer, 50);
    };
    this.video.requestVideoFrameCallback?.(onFrame);
    onTimer();
  }

  /** A dropped connection is no fault of the video, so load it again from where it was. */
  #recover() {
    const { code } = this.video.error;
    const lost = !navigator.onLine || (code === MediaError.MEDIA_ERR_NETWORK && this.#retries++ < NETWORK_RETRIES);
    if (!lost) return this.#send("failed", `media ${code}`);
    const position = this.position;
    this.#send("waiting");
    setTimeout(() => {
      this.video.load();
      this.video.currentTime = position;
      this.#send("reloaded");
    }, RETRY_MS);
  }

  #send(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
