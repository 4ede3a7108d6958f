// Feeds a <video> the pieces that the server has picked, each in its planned quality.
//
// They are fetched well ahead, so the participant's real link has no say in what is shown.

import { pause } from "../outbox.js";

const Source = window.MediaSource ?? window.ManagedMediaSource;
const TYPES = { video: 'video/mp4; codecs="avc1.640028"', audio: 'audio/mp4; codecs="mp4a.40.2"' };
const AHEAD_S = 45;
// With less than this in hand, a piece that cannot be fetched stops the video.
const STARVED_S = 0.5;
const POLL_MS = 200;
const RETRY_MS = 1000;
const SILENCE_MS = 20_000;

export const canJoin = (tracks) => Object.keys(tracks).every((kind) => Source?.isTypeSupported(TYPES[kind]));

const heard = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** A slow link may take as long as it needs, but a dead one must not be waited on for ever. */
async function fetchBytes(url, [first, end]) {
  const stop = new AbortController();
  let timer = setTimeout(() => stop.abort(), SILENCE_MS);
  try {
    const response = await fetch(url, { headers: { Range: `bytes=${first}-${end - 1}` }, signal: stop.signal });
    if (response.status !== 206) throw new Error(`status ${response.status}`);
    const [bytes, reader] = [new Uint8Array(end - first), response.body.getReader()];
    for (let filled = 0; filled < bytes.length; ) {
      const { value } = await reader.read();
      bytes.set(value, filled);
      filled += value.length;
      clearTimeout(timer);
      timer = setTimeout(() => stop.abort(), SILENCE_MS);
    }
    return bytes;
  } finally {
    clearTimeout(timer);
  }
}

class Track {
  #appended = new Set();
  #headers = [];
  #file = null; // whose header the buffer was given last

  constructor(buffer, { files, pieces }) {
    Object.assign(this, { buffer, files, pieces });
  }

  /** The number of the first piece from this position on that the buffer lacks. */
  lacking(position_s) {
    let number = this.pieces.findLastIndex(({ start_s }) => start_s <= position_s);
    while (number < this.pieces.length && this.#holds(number)) number++;
    return number;
  }

  /** A browser may drop pieces when it is short of memory. */
  #holds(number) {
    const [{ buffered }, piece, next] = [this.buffer, this.pieces[number], this.pieces[number + 1]];
    if (!this.#appended.has(number) || !next) return this.#appended.has(number);
    const middle_s = (piece.start_s + next.start_s) / 2;
    return Array.from(buffered, (_, n) => buffered.start(n) <= middle_s && middle_s < buffered.end(n)).includes(true);
  }

  async add(number) {
    const { file, bytes } = this.pieces[number];
    const { url, header } = this.files[file];
    const [piece, head] = await Promise.all([fetchBytes(url, bytes), this.#headers[file] ?? fetchBytes(url, [0, header])]);
    this.#headers[file] = head;
    if (file !== this.#file) await this.#append(head);
    this.#file = file;
    await this.#append(piece);
    this.#appended.add(number);
  }

  async #append(bytes) {
    this.buffer.appendBuffer(bytes);
    await heard(this.buffer, "updateend");
  }
}

/** It goes on until the element is given another source. A failure becomes the element's error. */
export async function feed(video, tracks, duration_s) {
  const source = new Source();
  video.src = URL.createObjectURL(source);
  await heard(source, "sourceopen");
  URL.revokeObjectURL(video.src);
  if (!tracks.video.pieces.length) return source.endOfStream("network");
  source.duration = duration_s;
  const all = Object.entries(tracks).map(([kind, track]) => new Track(source.addSourceBuffer(TYPES[kind]), track));
  const isFed = () => source.readyState !== "closed" && !video.error;
  const ahead_s = (track, number) => (track.pieces[number]?.start_s ?? Infinity) - video.currentTime;
  let isStarved = false;

  function endIfDue() {
    if (source.readyState !== "open" || all.some(({ buffer }) => buffer.updating)) return;
    if (isStarved) source.endOfStream("network");
    else if (all.every((track) => track.lacking(video.currentTime) === track.pieces.length)) source.endOfStream();
  }

  for (const track of all) {
    (async () => {
      while (isFed()) {
        const number = track.lacking(video.currentTime);
        if (isStarved || ahead_s(track, number) > AHEAD_S) await pause(POLL_MS);
        else {
          await track.add(number).catch(async () => {
            isStarved ||= ahead_s(track, number) < STARVED_S;
            if (!isStarved) await pause(RETRY_MS);
          });
        }
        if (isFed()) endIfDue();
      }
    })();
  }
}
