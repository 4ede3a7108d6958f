// The site's own <video>, behind the interface that the stall scheduler drives.
// It sends: moving (with the moment), paused, waiting, blocked, reloaded, ended, failed (with a code).

const NETWORK_RETRIES = 3;
const RETRY_MS = 2000;

export class OwnVideo extends EventTarget {
  #ownPauses = 0;
  #retries = 0;
  #watch = 0;

  constructor(video, source, start_s) {
    super();
    this.video = video;
    video.src = source;
    video.currentTime = start_s;
    this.ready = new Promise((resolve) => video.addEventListener("loadedmetadata", resolve));
    // Media keys and notification controls reach the element directly.
    video.addEventListener("pause", () => {
      if (this.#ownPauses > 0) this.#ownPauses--;
      else if (!video.ended) this.#send("paused");
    });
    video.addEventListener("play", () => this.#watchForMovement());
    video.addEventListener("waiting", () => {
      this.#send("waiting");
      this.#watchForMovement();
    });
    video.addEventListener("ended", () => this.#send("ended"));
    video.addEventListener("error", () => this.#recover());
    video.addEventListener("ratechange", () => (video.playbackRate = 1));
    video.addEventListener("contextmenu", (event) => event.preventDefault());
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
    this.#watch++;
    this.video.pause();
  }

  /** "playing" fires before the picture does, so wait for the clock itself to move. */
  #watchForMovement() {
    const [watch, from] = [++this.#watch, this.position];
    const check = () => {
      if (watch !== this.#watch || this.video.paused) return;
      const moved = this.position - from;
      if (moved > 0.002 && this.video.readyState > 2) this.#send("moving", performance.now() - 1000 * Math.min(moved, 0.25));
      else setTimeout(check, 4);
    };
    check();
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
