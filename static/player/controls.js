// The player's buttons, clock, spinner and hints.

const STUCK_MS = 15_000;

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export function attachControls(player, scheduler, media, playback) {
  const ids = ["play", "mute", "fullscreen", "clock", "played", "give-up", "tap-video", "time-left"];
  const [play, mute, fullscreen, time, played, giveUp, tapVideo, timeLeft] = ids.map((id) => document.getElementById(id));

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
  // Upright and square clips get a screen of their own shape.
  player.querySelector("video")?.addEventListener("loadedmetadata", ({ target: { videoWidth, videoHeight } }) => {
    if (videoHeight) player.style.setProperty("--shape", Math.min(videoWidth / videoHeight, 16 / 9));
  });

  let isBlocked = false;
  media.addEventListener("blocked", () => (isBlocked = true));
  // How long they have wanted it to play, in vain and beyond the plan, since it last did.
  let [furthest, stuck_ms, shownAt] = [scheduler.position, 0, performance.now()];

  const show = () => {
    const { state, position } = scheduler;
    const isWanted = state === "playing" || state === "waiting";
    if (isWanted && state === player.dataset.state) stuck_ms += performance.now() - shownAt;
    if (position > furthest + 0.1 || state === "ended") [furthest, stuck_ms, isBlocked] = [position, 0, false];
    shownAt = performance.now();
    giveUp.hidden = !isBlocked && stuck_ms < STUCK_MS + scheduler.planned_ms;
    if (tapVideo) tapVideo.hidden = !isBlocked;

    const left_s = Math.ceil(playback.left_to_watch_s);
    timeLeft.hidden = left_s <= 0;
    timeLeft.textContent = timeLeft.dataset.text.replace("{seconds}", left_s);
    time.textContent = clock(position);
    played.value = playback.duration_s ? position / playback.duration_s : 0;

    if (state === player.dataset.state) return;
    player.dataset.state = state;
    play.setAttribute("aria-label", isWanted ? play.dataset.pause : play.dataset.play);
    if (state === "ended" && document.fullscreenElement) document.exitFullscreen();
  };
  scheduler.addEventListener("change", show);
  show();
}
