// One view's playback: picks the player, keeps the plan true to its length, and reports failures.

import { attachControls } from "./controls.js";
import { OwnVideo } from "./own-video.js";
import { logQuality } from "./quality.js";
import { StallScheduler } from "./scheduler.js";
import { YoutubeVideo } from "./youtube.js";

const LENGTH_SLACK_S = 1;
const LONGEST_S = 86_400;
const MOST_PLANS = 5;

/** `place` is the Memory of how far the view has come. `giveUp(fields)` reports a failed video. */
export function startPlayback(settings, place, outbox, giveUp) {
  const player = document.querySelector(".player");
  const Player = settings.youtube ? YoutubeVideo : OwnVideo;
  const media = new Player(player.querySelector(".screen > *"), settings.tracks ?? settings.source, place.value.position_s, settings.duration_s);
  const scheduler = new StallScheduler(media, settings.plan, place.value, (type, fields) => {
    outbox.add(type, fields);
    place.value = scheduler.place;
    if (type === "ended") outbox.flush();
  });

  if (settings.tracks) logQuality(media.video, settings.plan.quality, scheduler);

  function fail(detail) {
    if (scheduler.state === "ended") return;
    scheduler.log("error", { detail });
    giveUp({});
  }
  media.addEventListener("failed", ({ detail }) => fail(detail));
  document.getElementById("give-up").addEventListener("click", () => fail("gave up waiting"));

  // Another video would fail too, so the participant is told what may help.
  const noPlayer = document.getElementById("no-player");
  media.addEventListener("unusable", ({ detail }) => {
    if (scheduler.state === "ended") return;
    scheduler.pause();
    scheduler.log("error", { detail });
    outbox.flush();
    [player.hidden, noPlayer.hidden] = [true, false];
  });
  media.addEventListener("usable", () => ([player.hidden, noPlayer.hidden] = [false, true]));
  noPlayer.querySelector("button").addEventListener("click", () => giveUp({ no_player: 1 }));

  let [planned_s, plans] = [settings.duration_s, 0];
  scheduler.addEventListener("change", async () => {
    const { duration } = media;
    const isNews = duration > 0 && (!planned_s || Math.abs(duration - planned_s) > LENGTH_SLACK_S);
    if (!isNews || plans++ >= MOST_PLANS) return;
    planned_s = duration;
    if (duration > LONGEST_S) return fail("endless");
    const answer = await outbox.post("plan", new URLSearchParams({ duration_s: duration }));
    if (answer.ok) scheduler.follow((await answer.json()).stalls);
  });

  const playback = {
    get position_s() {
      return scheduler.position;
    },
    get duration_s() {
      return planned_s;
    },
    get left_to_watch_s() {
      return scheduler.state === "ended" ? 0 : Math.min(settings.min_watch_s, planned_s ?? Infinity) - scheduler.position;
    },
    pause: () => scheduler.pause(),
    report: () => scheduler.report(),
    stop: () => scheduler.stop(),
  };
  attachControls(player, scheduler, media, playback);
  return playback;
}
