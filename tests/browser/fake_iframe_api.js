// A stand-in for YouTube's IFrame API: a clock that obeys commands a little late, as the real one does.
window.YT = {
  Player: class {
    #position = 0;
    #since = null;

    constructor(frame, { events }) {
      window.fakePlayer = Object.assign(this, { events });
      const error = window.embedErrors?.[new URL(frame.src).pathname.split("/").pop()];
      setTimeout(() => (error ? events.onError({ data: error }) : events.onReady({ target: this })), 50);
      setInterval(() => this.#since !== null && this.getCurrentTime() >= 4 && this.#stop(0), 10);
    }

    getCurrentTime = () => this.#position + (this.#since === null ? 0 : (performance.now() - this.#since) / 1000);
    getDuration = () => 4;
    pauseVideo = () => setTimeout(() => this.#since !== null && this.#stop(2), 20);
    playVideo = () =>
      setTimeout(() => {
        if (this.#since !== null) return;
        this.#since = performance.now();
        this.events.onStateChange({ data: 1 });
      }, 20);

    #stop(state) {
      [this.#position, this.#since] = [this.getCurrentTime(), null];
      this.events.onStateChange({ data: state });
    }
  },
};
onYouTubeIframeAPIReady();
