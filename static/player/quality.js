// Logs the quality that is really shown: the first frame of each planned spell, with its height.

// A frame further than this from the content played belongs to a seek, which is being undone.
const NEAR_S = 0.3;
// A piece starts with the first frame from its time on, which is in whole milliseconds.
const ROUNDING_S = 0.0004;

export function logQuality(video, spells, scheduler) {
  let [last, presented_s] = [{ planned_position_s: -1 }, Infinity];
  const startOfSpell = (at_s) => spells.findLast(({ start_s }) => start_s <= at_s + ROUNDING_S)?.start_s ?? 0;

  function note(at_s, height_px) {
    const planned_position_s = startOfSpell(at_s);
    const isNews = planned_position_s === last.planned_position_s ? height_px !== last.height_px : planned_position_s > last.planned_position_s;
    if (!isNews || !height_px || Math.abs(at_s - scheduler.position) > NEAR_S) return;
    last = { position_s: Math.round(at_s * 1000) / 1000, planned_position_s, height_px };
    scheduler.log("quality", last);
  }

  function onFrame(_, { mediaTime, height }) {
    note((presented_s = mediaTime), height);
    video.requestVideoFrameCallback(onFrame);
  }
  video.requestVideoFrameCallback?.(onFrame);

  // A video that is scrolled out of sight may present no frames.
  video.addEventListener("timeupdate", () => {
    const { currentTime, videoHeight } = video;
    const start_s = startOfSpell(currentTime);
    const isUnseen = start_s > last.planned_position_s && Math.abs(currentTime - presented_s) > NEAR_S;
    if (isUnseen && currentTime > start_s + NEAR_S) note(currentTime, videoHeight);
  });
}
