// A stand-in for YouTube's IFrame API: a clock that obeys commands a little late, as the real one does.
// `window.embed` sets its quirks: duration_s, errors by video id, lateLength, neverPlays and needsTap.
const [UNSTARTED, ENDED, PLAYING, PAUSED, BUFFERING, CUED] = [-1, 0, 1, 2, 3, 5];
const quirks = { duration_s: 4, errors: {}, ...window.embed };
const soon = (action) => void setTimeout(action, 20);

window.YT = {
  Player: class {
    #state = UNSTARTED;
    #position;
    #since = null;
    #rate = 1;
    #knowsLength = !quirks.lateLength;
    #stretches = [];

    constructor(frame, { events }) {
      const address = new URL(frame.src);
      const id = address.pathname.split("/").pop();
      window.fakePlayer = Object.assign(this, { events, id, ownId: id });
      this.#position = Number(address.searchParams.get("start"));
      setTimeout(() => (quirks.errors[id] ? this.fail(quirks.errors[id]) : events.onReady({ target: this })), 50);
      setInterval(() => this.#since !== null && this.getCurrentTime() >= quirks.duration_s && this.#become(ENDED), 10);
    }

    getCurrentTime = () =>
      Math.min(this.#position + (this.#since === null ? 0 : (this.#rate * (performance.now() - this.#since)) / 1000), quirks.duration_s);
    getDuration = () => (this.#knowsLength ? quirks.duration_s : 0);
    getPlaybackRate = () => this.#rate;
    getVideoUrl = () => `https://www.youtube.com/watch?v=${this.id}`;
    mute() {}
    unMute() {}
    pauseVideo = () => soon(() => [PLAYING, BUFFERING].includes(this.#state) && this.#become(PAUSED));
    playVideo = () => soon(() => quirks.needsTap || this.tap());
    setPlaybackRate = (rate) => soon(() => this.#change(() => (this.#rate = rate)));
    cueVideoById = (id, start_s) => soon(() => this.#load(id, start_s, CUED));
    seekTo = (position_s) =>
      soon(() => {
        this.#change(() => (this.#position = position_s));
        if (this.#state !== PAUSED) this.tap();
      });

    // The rest is no part of the API: what happens inside the frame, and the record of it.

    tap() {
      quirks.needsTap = false;
      if (this.#state === PLAYING) return;
      if (this.#state !== PAUSED) this.#become(BUFFERING);
      this.#knowsLength = true;
      if (!quirks.neverPlays) this.#become(PLAYING);
    }

    clickTile = () => this.#load("anotherclip", 0, PLAYING);
    fail = (data) => this.events.onError({ data });

    /** The stretches of the study's own video that have been played. */
    get played() {
      const isOn = this.#since !== null && this.id === this.ownId;
      return isOn ? [...this.#stretches, [this.#position, this.getCurrentTime()]] : this.#stretches;
    }

    #load(id, start_s, state) {
      this.#change(() => ([this.id, this.#position] = [id, start_s]));
      this.#become(UNSTARTED);
      this.#become(state);
    }

    #change(action) {
      [this.#stretches, this.#position] = [this.played, this.getCurrentTime()];
      action();
      this.#since = this.#state === PLAYING ? performance.now() : null;
    }

    #become(state) {
      this.#change(() => (this.#state = state));
      this.events.onStateChange({ data: state });
    }
  },
};
onYouTubeIframeAPIReady();
