// Tells the server of a tablet or phone whose browser passes for a computer's, as an iPad's does.

const isIpad = navigator.userAgent.includes("Macintosh") && navigator.maxTouchPoints > 0;
if (isIpad || matchMedia("(pointer: coarse)").matches) {
  document.querySelector("[name=device]").value = Math.min(screen.width, screen.height) < 600 ? "phone" : "tablet";
}
