// The player's buttons, clock and spinner.

const STUCK_MS = 15_000;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export function attachControls(player, scheduler, media) {
  const [play, mute, fullscreen, time, played, giveUp] = ["play", "mute", "fullscreen", "clock", "played", "give-up"].map(
    (id) => document.getElementById(id),
  );
  let stuck = 0;

  const toggle = () => (scheduler.state === "paused" ? scheduler.play() : scheduler.pause());
  play.addEventListener("click", toggle);
  player.querySelector(".screen").addEventListener("click", toggle);
  mute.addEventListener("click", () => {
    const muted = mute.getAttribute("aria-pressed") !== "true";
    media.muted = muted;
    mute.setAttribute("aria-pressed", muted);
  });
  // An iPhone can only fill the screen with its own player, which would hide the spinner.
  fullscreen.hidden = !document.fullscreenEnabled;
  fullscreen.addEventListener("click", () => (document.fullscreenElement ? document.exitFullscreen() : player.requestFullscreen()));

  const show = () => {
    const { state, position } = scheduler;
    time.textContent = clock(position);
    played.value = position / media.duration || 0;
    if (state === player.dataset.state) return;
    player.dataset.state = state;
    play.setAttribute("aria-label", ["playing", "waiting"].includes(state) ? play.dataset.pause : play.dataset.play);
    if (state === "ended" && document.fullscreenElement) document.exitFullscreen();
    clearTimeout(stuck);
    if (state === "playing") giveUp.hidden = true;
    if (state === "waiting") stuck = setTimeout(() => (giveUp.hidden = false), STUCK_MS + scheduler.planned_ms);
  };
  scheduler.addEventListener("change", show);
  setInterval(show, 250);
  show();
}
