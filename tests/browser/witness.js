// An independent record of what has been played, from the players themselves. It runs in every page.
const key = `witness ${Math.random()}`;
const earlier = [];
let latest = [];

function note() {
  const [form, video] = ["form.watch", "video"].map((selector) => document.querySelector(selector));
  if (!form) return;
  const own = video && Array.from({ length: video.played.length }, (_, n) => [video.played.start(n), video.played.end(n)]);
  const played = own ?? window.fakePlayer?.played ?? [];
  // An element forgets what it has played when it loads again.
  if (!played.length) earlier.push(...latest);
  latest = played;
  const step = document.getElementById("progress").value;
  localStorage.setItem(key, JSON.stringify({ step, played: [...earlier, ...latest] }));
}
setInterval(note, 50);
addEventListener("pagehide", note);
