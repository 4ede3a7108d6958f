// Follows a download while it is prepared, and starts it when it is ready.

const PAUSE_MS = 700;

/** This page as the server has it now, or nothing while the server is away. */
async function currentPage() {
  const response = await fetch(location.href);
  if (response.status > 500) return null;
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

while (document.querySelector("#preparing")) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  const page = await currentPage().catch(() => null);
  // While it is under way only the bar changes, so that focus stays where it is.
  const part = page?.querySelector("#preparing") ? "#preparing" : "main";
  if (page) document.querySelector(part).replaceWith(page.querySelector(part));
}

const [visit] = performance.getEntriesByType("navigation");
if (visit?.type !== "back_forward") document.querySelector("#file")?.click();
