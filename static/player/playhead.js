// How much of the content has really been played, whatever is done to the player.
//
// The position may advance only as fast as the player runs. Anything else is an "override": a
// seek, another speed or another video. Each is reported once, and undone.

const RETRY_MS = 1000;
// At the end, a player's clock may jump over a track that is shorter than the file.
const END_JUMP_S = 1;

export class Playhead {
  #seen = null; // the player's last position, while it can be trusted
  #credit_s;
  #checkedAt = performance.now();
  #wasRunning = false;
  #override = null;
  #undoneAt = 0;

  constructor(media, position, { onOverride, onRestored }) {
    Object.assign(this, { media, position, onOverride, onRestored });
    this.#credit_s = media.slack_s;
    media.addEventListener("reloaded", () => (this.#seen = null));
  }

  /** Whether the player shows something other than the content that is due. */
  get isAstray() {
    return this.#override === "seek" || this.#override === "another video";
  }

  check() {
    const now = performance.now();
    const [wasAstray, before] = [this.isAstray, this.#override];
    const override = (this.#override = this.#follow(now));
    if (override && override !== before) this.onOverride(override);
    if (override && (override !== before || now - this.#undoneAt > RETRY_MS)) {
      this.#undoneAt = now;
      if (override === "speed") this.media.resetRate();
      else this.media.goTo(this.position);
    }
    if (wasAstray && !this.isAstray) this.onRestored();
  }

  /** Move on with the player, or name what it has done instead. */
  #follow(now) {
    const { position: at, rate, slack_s, isRunning, isOtherVideo, duration } = this.media;
    const run_s = isRunning || this.#wasRunning ? (Math.max(rate, 1) * (now - this.#checkedAt)) / 1000 : 0;
    // A little over real time, since a sound card's clock drifts from the system's.
    this.#credit_s = Math.min(this.#credit_s, slack_s) + 1.05 * run_s;
    [this.#checkedAt, this.#wasRunning] = [now, isRunning];

    const [seen, ahead_s] = [this.#seen, Math.max(at - this.position, 0)];
    this.#seen = null;
    if (isOtherVideo) return "another video";
    if (ahead_s > this.#credit_s) return ahead_s < END_JUMP_S && at > duration - 0.05 ? null : "seek";
    if (seen !== null && at < seen - slack_s) return "seek back";
    this.#seen = at;
    this.#credit_s -= ahead_s;
    this.position += ahead_s;
    return rate === 1 ? null : "speed";
  }
}
