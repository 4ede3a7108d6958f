// The watch page: joins the player, the answers and the outbox.

import { Answers } from "./answers.js";
import { Outbox } from "./outbox.js";
import { startPlayback } from "./player/playback.js";
import { takeOver } from "./takeover.js";

const HEARTBEAT_MS = 10_000;
const NOTICE_MS = 4000;

const form = document.querySelector("form.watch");
const [notice, saving] = ["notice", "saving"].map((id) => document.getElementById(id));
const settings = JSON.parse(form.dataset.player);
const showCurrentPage = () => location.replace(location.href);
let playback = null;
let isLeaving = false;

// Until the rest has started, the browser must not send the form by itself.
form.addEventListener("submit", (event) => event.preventDefault());
const isLive = () => !form.hidden && !isLeaving;

/** Put a message in place of the page, which can record nothing more. */
function retire(message) {
  if (form.hidden) return;
  playback?.stop();
  form.hidden = true;
  document.getElementById(message).hidden = false;
}

const { page, place, unsent, saved, forget } = await takeOver(settings, () => retire("elsewhere"));
const outbox = new Outbox({
  address: form.action,
  token: form.elements.csrf_token.value,
  page,
  unsent,
  saved,
  report(status) {
    if (status === "refused") retire("refused");
    else if (status === "superseded" && !isLeaving) retire("elsewhere");
    else if (status === "offline") notice.textContent = notice.dataset.offline;
    else if (notice.textContent === notice.dataset.offline) notice.textContent = "";
    if (status === "saved" && saving.textContent) saving.textContent = saving.dataset.saved;
  },
});
const log = (type, fields) => outbox.add(type, { position_s: playback?.position_s ?? place.value.position_s, ...fields });

const answers = new Answers(form, settings.key, outbox.news, (detail, stars) => {
  saving.textContent = saving.dataset.saving;
  log("rating", { detail, stars });
  outbox.flush();
});

async function leave(action, fields, button) {
  if (!isLive()) return;
  isLeaving = true;
  answers.lock(button);
  playback?.stop();
  if (!(await outbox.close(action, fields))) return;
  forget();
  if (action === "submit") answers.draft.erase();
  showCurrentPage();
}

if (settings.source && isLive()) {
  playback = startPlayback(settings, place, outbox, (fields) => leave("failure", new URLSearchParams(fields)));
}

function remind(text) {
  notice.textContent = text;
  setTimeout(() => notice.textContent === text && (notice.textContent = ""), NOTICE_MS);
}
form.addEventListener("submit", ({ submitter }) => {
  if (answers.markMissing()) remind(notice.dataset.rate);
  else if (playback?.left_to_watch_s > 0) remind(notice.dataset.watch);
  else leave("submit", answers.fields(submitter), submitter);
});

let hiddenAt = document.hidden ? performance.now() : null;
function noteVisibility(isHidden) {
  if (isLive() && isHidden && hiddenAt === null) {
    hiddenAt = performance.now();
    playback?.pause();
    log("hidden");
  } else if (isLive() && !isHidden && hiddenAt !== null) {
    log("visible", { duration_ms: Math.round(performance.now() - hiddenAt) });
    hiddenAt = null;
  }
  outbox.flushNow();
}
document.addEventListener("visibilitychange", () => noteVisibility(document.hidden));
addEventListener("pagehide", () => noteVisibility(true));
// A page that comes back from the browser's history may be for a step that has passed.
addEventListener("pageshow", ({ persisted }) => persisted && showCurrentPage());
setInterval(() => {
  playback?.report();
  outbox.flush();
}, HEARTBEAT_MS);
// By this the server knows the newest page, and tells one on another device to stop.
if (settings.resumed && isLive()) log("progress");
outbox.flush();
