// The watch page: joins the player, the stars and the outbox.

import { Outbox } from "./outbox.js";
import { attachControls } from "./player/controls.js";
import { OwnVideo } from "./player/own-video.js";
import { StallScheduler } from "./player/scheduler.js";
import { TabMemory } from "./tab-memory.js";

const HEARTBEAT_MS = 10_000;
const NOTICE_MS = 4000;

const form = document.querySelector("form.watch");
const [notice, saving] = ["notice", "saving"].map((id) => document.getElementById(id));
const settings = JSON.parse(form.dataset.player);
const showCurrentPage = () => location.replace(location.href);

const outbox = new Outbox({
  address: form.action,
  token: form.elements.csrf_token.value,
  key: settings.key,
  report(status) {
    if (status === "refused") showCurrentPage();
    else if (status === "offline") notice.textContent = notice.dataset.offline;
    else if (notice.textContent === notice.dataset.offline) notice.textContent = "";
    if (status === "saved" && saving.textContent) saving.textContent = saving.dataset.saved;
  },
});

// On a reload the page can be rendered before its last events arrive, so the tab keeps its own mark.
const mark = new TabMemory(`${settings.key}/mark`, { position_s: 0, stall_s: -1 });
const start_s = Math.max(settings.start_s, mark.value.position_s);
function log(type, fields) {
  outbox.add(type, fields);
  mark.value = { position_s: fields.position_s, stall_s: fields.planned_position_s ?? mark.value.stall_s };
}
const follow = ({ startup_ms, stalls }) =>
  scheduler.follow({ startup_ms: start_s ? 0 : startup_ms, stalls: stalls.filter(([at_s]) => at_s > mark.value.stall_s) });

const media = settings.youtube
  ? new (await import("./player/youtube.js")).YoutubeVideo(document.getElementById("embed"), settings.source, start_s)
  : new OwnVideo(form.querySelector("video"), settings.source, start_s);
const scheduler = new StallScheduler(media, log);
attachControls(form.querySelector(".player"), scheduler, media);

if (settings.plan) follow(settings.plan);
else {
  media.ready.then(async () => {
    if (!Number.isFinite(media.duration)) return fail("endless");
    const answer = await outbox.post("plan", new URLSearchParams({ duration_s: media.duration }));
    follow(await answer.json());
  });
}

async function leave(action, fields) {
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  scheduler.stop();
  await outbox.close(action, fields);
  showCurrentPage();
}

function fail(detail) {
  scheduler.log("error", { detail });
  leave("failure");
}
media.addEventListener("ended", () => outbox.flush());
media.addEventListener("failed", ({ detail }) => fail(detail));
document.getElementById("give-up").addEventListener("click", () => fail("gave up waiting"));

function showMeaning(star) {
  const question = star.closest("fieldset");
  question.classList.remove("missing");
  question.querySelector(".meaning").textContent = star.getAttribute("aria-label").replace(/^.*: /, "");
}
for (const { type, detail, stars } of outbox.pending) {
  if (type === "rating") form.elements[detail].value = stars;
}
form.querySelectorAll(".stars :checked").forEach(showMeaning);
form.addEventListener("change", ({ target }) => {
  if (target.type !== "radio") return;
  showMeaning(target);
  saving.textContent = saving.dataset.saving;
  scheduler.log("rating", { detail: target.name, stars: Number(target.value) });
  outbox.flush();
});

const draft = new TabMemory(`${settings.key}/comment`, "");
form.querySelectorAll("textarea").forEach((comment) => {
  comment.value ||= draft.value;
  comment.addEventListener("input", () => (draft.value = comment.value));
});
// Enter on a star would press the form's first button, and so pick the first recommendation.
form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.type === "radio" && event.preventDefault());

function remind(text) {
  notice.textContent = text;
  setTimeout(() => notice.textContent === text && (notice.textContent = ""), NOTICE_MS);
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const missing = form.querySelectorAll(".stars :invalid");
  missing.forEach((star) => star.closest("fieldset").classList.add("missing"));
  if (missing.length) {
    missing[0].focus();
    return remind(notice.dataset.rate);
  }
  if (scheduler.state !== "ended" && scheduler.position < settings.min_watch_s) {
    return remind(notice.dataset.watch);
  }
  const fields = new URLSearchParams(new FormData(form));
  if (event.submitter?.name) fields.set(event.submitter.name, event.submitter.value);
  leave("submit", fields);
});

let hiddenAt = document.hidden ? performance.now() : null;
document.addEventListener("visibilitychange", () => {
  if (form.hasAttribute("aria-busy")) return;
  if (document.hidden) {
    hiddenAt = performance.now();
    scheduler.pause();
    scheduler.log("hidden");
  } else if (hiddenAt !== null) {
    scheduler.log("visible", { duration_ms: Math.round(performance.now() - hiddenAt) });
  }
  outbox.flushNow();
});
// A page that comes back from the browser's history may be for a step that has passed.
addEventListener("pageshow", ({ persisted }) => persisted && showCurrentPage());
setInterval(() => {
  if (scheduler.state === "playing" && !outbox.pending.length) scheduler.log("progress");
  outbox.flush();
}, HEARTBEAT_MS);
outbox.flush();
