// The stars and the comment beside a video.

import { Memory } from "./memory.js";

function showMeaning(star) {
  const question = star.closest("fieldset");
  question.classList.remove("missing");
  question.querySelector(".meaning").textContent = star.getAttribute("aria-label").replace(/^.*: /, "");
}

export class Answers {
  /** `news` are an earlier page's events that the form may lack. `onRating(name, stars)` hears each star that is given. */
  constructor(form, key, news, onRating) {
    this.form = form;
    // Stars can be given before this script has loaded.
    const early = [...form.querySelectorAll(".stars :checked")].filter((star) => !star.defaultChecked);
    for (const { type, detail, stars } of news) {
      if (type === "rating") form.elements[detail].value = stars;
    }
    const give = (star) => {
      star.checked = true;
      showMeaning(star);
      onRating(star.name, Number(star.value));
    };
    early.forEach(give);
    form.querySelectorAll(".stars :checked").forEach(showMeaning);
    form.addEventListener("change", ({ target }) => target.type === "radio" && give(target));
    // Enter on a star would press the form's first button, and so pick the first recommendation.
    form.addEventListener("keydown", (event) => event.key === "Enter" && event.target.type === "radio" && event.preventDefault());

    this.draft = new Memory("sessionStorage", `${key}/comment`, "");
    form.querySelectorAll("textarea").forEach((comment) => {
      comment.value ||= this.draft.value;
      comment.addEventListener("input", () => (this.draft.value = comment.value));
    });
  }

  /** Mark the required questions that have no star, and say whether there are any. */
  markMissing() {
    const missing = this.form.querySelectorAll(".stars :invalid");
    missing.forEach((star) => star.closest("fieldset").classList.add("missing"));
    missing[0]?.focus();
    return missing.length > 0;
  }

  fields(button) {
    const fields = new URLSearchParams(new FormData(this.form));
    if (button?.name) fields.set(button.name, button.value);
    return fields;
  }

  /** What is on its way to the server can no longer change, so neither may the page. */
  lock(button) {
    this.form.setAttribute("aria-busy", "true");
    button?.classList.add("picked");
    for (const control of this.form.elements) control.disabled = true;
  }
}
