// Makes this page the one that plays the view, and picks up what an earlier page left.
// The server's record may lag: a page can load before the last one's events arrive.

import { Memory } from "./memory.js";
import { pause } from "./outbox.js";

const HANDOVER_MS = 150;

const isFurther = (one, other) =>
  (one.ended - other.ended || one.waited_to_s - other.waited_to_s || one.sat_ms - other.sat_ms || one.position_s - other.position_s) > 0;

/** `onLoss` is called when another tab takes over in turn, and may still write to the memories. */
export async function takeOver({ key, page, place }, onLoss) {
  const [session] = key.split("/");
  const newest = new Memory("localStorage", session, {});
  const wasOpen = newest.value.key === key;
  if (wasOpen) page = Math.max(page, newest.value.page + 1);
  newest.value = { key, page };
  const memories = [];
  newest.watch(() => {
    onLoss();
    memories.forEach((memory) => memory.release());
  });
  if (wasOpen) await pause(HANDOVER_MS);

  const kept = new Memory("localStorage", `${key}/place`, place);
  if (isFurther(place, kept.value)) kept.value = place;
  const unsent = new Memory("localStorage", `${key}/unsent`, []);
  const saved = new Memory("localStorage", `${key}/saved`, []);
  memories.push(kept, unsent, saved);
  return { page, place: kept, unsent, saved, forget: () => [newest, ...memories].forEach((memory) => memory.erase()) };
}
