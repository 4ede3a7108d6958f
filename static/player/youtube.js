// YouTube's IFrame player, behind the same interface as OwnVideo.

const API = "https://www.youtube.com/iframe_api";
const HOST = "https://www.youtube-nocookie.com";
const LOAD_TIMEOUT_MS = 20_000;
const [ENDED, PLAYING, PAUSED, BUFFERING] = [0, 1, 2, 3];

export class YoutubeVideo extends EventTarget {
  #player = null;
  #wantsPlay = false;
  patience_s = 0;

  constructor(element, id, start_s) {
    super();
    this.start_s = start_s;
    const timeout = setTimeout(() => this.#send("failed", "youtube timeout"), LOAD_TIMEOUT_MS);
    const script = Object.assign(document.createElement("script"), { src: API });
    script.onerror = () => this.#send("failed", "youtube script blocked");
    this.ready = new Promise((resolve) => {
      window.onYouTubeIframeAPIReady = () =>
        new YT.Player(this.#frame(element, id), {
          events: {
            onReady: ({ target }) => {
              clearTimeout(timeout);
              this.#player = target;
              if (this.#wantsPlay) target.playVideo();
              if (this.duration) resolve();
            },
            onStateChange: ({ data }) => {
              if (this.duration) resolve();
              this.#changed(data);
            },
            onError: ({ data }) => this.#send("failed", `youtube ${data}`),
            onAutoplayBlocked: () => this.#send("blocked"),
          },
        });
    });
    document.head.append(script);
  }

  get position() {
    return this.#player?.getCurrentTime() || this.start_s;
  }

  get duration() {
    return this.#player?.getDuration() ?? 0;
  }

  set muted(muted) {
    this.#player?.[muted ? "mute" : "unMute"]();
  }

  play() {
    this.#wantsPlay = true;
    this.#player?.playVideo();
  }

  pause() {
    this.#wantsPlay = false;
    this.#player?.pauseVideo();
  }

  #frame(element, id) {
    const options = { enablejsapi: 1, origin: location.origin, start: Math.floor(this.start_s) };
    const plain = { controls: 0, disablekb: 1, fs: 0, rel: 0, playsinline: 1 };
    const frame = Object.assign(document.createElement("iframe"), {
      title: "YouTube",
      allow: "autoplay; encrypted-media",
      referrerPolicy: "strict-origin-when-cross-origin",
      src: `${HOST}/embed/${id}?${new URLSearchParams({ ...options, ...plain })}`,
    });
    element.replaceWith(frame);
    return frame;
  }

  #changed(state) {
    if (state === PLAYING) this.#send("moving", performance.now());
    else if (state === BUFFERING) this.#send("waiting");
    else if (state === ENDED) this.#send("ended");
    // The state is the same for our pause and the participant's; only theirs is news.
    else if (state === PAUSED && this.#wantsPlay) this.#send("paused");
  }

  #send(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
