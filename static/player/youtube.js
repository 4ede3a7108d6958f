// YouTube's IFrame player, behind the interface that the stall scheduler drives.

const API = "https://www.youtube.com/iframe_api";
const HOST = "https://www.youtube-nocookie.com";
const LOAD_TIMEOUT_MS = 20_000;
// A change of state this soon after a command is taken as its answer.
const ANSWER_MS = 1000;
const IGNORED_MS = 3000;
const NO_REFERRER = 153;
const [UNSTARTED, ENDED, PLAYING, PAUSED, BUFFERING, CUED] = [-1, 0, 1, 2, 3, 5];

export class YoutubeVideo extends EventTarget {
  #player = null;
  #state = UNSTARTED;
  #hasStarted = false;
  #wantsPlay = false;
  #commandedAt = -Infinity;
  #ignored = 0;
  patience_s = 0;
  /** The reported position is a guess for up to a second. */
  slack_s = 1.1;

  constructor(element, id, start_s) {
    super();
    this.id = id;
    const timeout = setTimeout(() => this.#send("unusable", "youtube timeout"), LOAD_TIMEOUT_MS);
    const script = Object.assign(document.createElement("script"), { src: API });
    script.onerror = () => {
      clearTimeout(timeout);
      this.#send("unusable", "youtube script blocked");
    };
    window.onYouTubeIframeAPIReady = () =>
      new YT.Player(this.#frame(element, start_s), {
        events: {
          onReady: ({ target }) => {
            clearTimeout(timeout);
            this.#player = target;
            this.#send("usable");
            if (this.#wantsPlay) this.play();
          },
          onStateChange: ({ data }) => this.#changed(data),
          onError: ({ data }) => {
            clearTimeout(timeout);
            if (!this.isOtherVideo) this.#send(data === NO_REFERRER ? "unusable" : "failed", `youtube ${data}`);
          },
          onAutoplayBlocked: () => this.#send("blocked"),
        },
      });
    document.head.append(script);
  }

  get position() {
    return (this.#hasStarted && this.#player?.getCurrentTime()) || 0;
  }

  /** 0 until the player knows it, which may be only once it plays. */
  get duration() {
    return (!this.isOtherVideo && this.#player?.getDuration()) || 0;
  }

  get rate() {
    return this.#player?.getPlaybackRate() || 1;
  }

  get isRunning() {
    return this.#state === PLAYING || this.#state === BUFFERING;
  }

  get isMoving() {
    return this.#state === PLAYING;
  }

  /** A paused player shows tiles, which load their video in its place. */
  get isOtherVideo() {
    const shown = this.#player?.getVideoUrl()?.match(/[?&]v=([\w-]+)/)?.[1];
    return Boolean(shown) && shown !== this.id;
  }

  set muted(muted) {
    this.#player?.[muted ? "mute" : "unMute"]();
  }

  play() {
    this.#wantsPlay = true;
    if (!this.#player) return;
    // A player that already runs will announce nothing.
    if (this.isMoving) setTimeout(() => this.#wantsPlay && this.isMoving && this.#send("moving", performance.now()));
    this.#command("playVideo");
    // iOS starts an embed only by a tap inside it, and may not say so.
    this.#ignored = setTimeout(() => [UNSTARTED, CUED].includes(this.#state) && this.#send("blocked"), IGNORED_MS);
  }

  pause() {
    this.#wantsPlay = false;
    this.#command("pauseVideo");
  }

  /** A tap on this page unlocks nothing inside the frame, so there is only a start to hold back. */
  unlock() {
    if (this.isRunning) this.pause();
  }

  goTo(position_s) {
    if (!this.isOtherVideo) return this.#command("seekTo", position_s, true);
    this.#hasStarted = false;
    this.#command("cueVideoById", this.id, position_s);
  }

  resetRate() {
    this.#player.setPlaybackRate(1);
  }

  #command(name, ...values) {
    clearTimeout(this.#ignored);
    this.#commandedAt = performance.now();
    this.#player?.[name](...values);
  }

  #frame(element, start_s) {
    const options = { enablejsapi: 1, origin: location.origin, start: Math.floor(start_s) };
    const plain = { controls: 0, disablekb: 1, fs: 0, rel: 0, playsinline: 1 };
    const frame = Object.assign(document.createElement("iframe"), {
      title: "YouTube",
      allow: "autoplay; encrypted-media",
      referrerPolicy: "strict-origin-when-cross-origin",
      src: `${HOST}/embed/${this.id}?${new URLSearchParams({ ...options, ...plain })}`,
    });
    element.replaceWith(frame);
    return frame;
  }

  #changed(state) {
    const isOwnDoing = this.isRunning || performance.now() - this.#commandedAt < ANSWER_MS;
    this.#state = state;
    if (this.isOtherVideo) return this.#send("jumped");
    this.#hasStarted ||= state === PLAYING;
    if (state === PLAYING) this.#send("moving", performance.now());
    else if (state === BUFFERING) this.#send(this.#wantsPlay || isOwnDoing ? "waiting" : "asked");
    else if (state === ENDED) this.#send("ended");
    // The state is the same for our pause and the participant's; only theirs is news.
    else if (state === PAUSED && this.#wantsPlay) this.#send("paused");
  }

  #send(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
