// Keeps a slip of the hand from acting: a double click, a held Enter, or an arrow key on a choice that saves itself.

import { isEdited, revert } from "./fields.js";
import { say, texts } from "./toast.js";

export const DOUBLE_CLICK_MS = 500;

const shield = document.querySelector("#shield");
let shieldTimer;
let isBrowsing = false;

const savesItself = (field) => field.matches?.("[data-submits]");
const isUnsent = (field) => savesItself(field) && field.isConnected && !field.form.ariaBusy && isEdited(field);

/** By the second click a refresh may have put anything under the pointer, so the spot itself is covered. */
function cover({ clientX, clientY }) {
  Object.assign(shield.style, { left: `${clientX}px`, top: `${clientY}px` });
  shield.hidden = false;
  clearTimeout(shieldTimer);
  shieldTimer = setTimeout(() => (shield.hidden = true), DOUBLE_CLICK_MS);
}

shield.onmousedown = (event) => event.preventDefault();

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.type !== "submit" || !button.form?.matches("[data-api]") || button.matches("[data-repeats]")) return;
  // The browser's own count also knows of a first click on the page before this one. A key has none.
  if (event.detail > 1) event.preventDefault();
  else if (event.detail) cover(event);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && event.repeat && target.matches("[data-api] :not(textarea)")) return event.preventDefault();
  if (!savesItself(target)) return;
  if (key === "Escape" && isUnsent(target)) revert(target);
  if (key === "Enter" && isUnsent(target)) {
    event.preventDefault();
    target.form.requestSubmit();
  }
  // Arrows and letters change a choice on the way to the one that is wanted.
  isBrowsing = key !== "Enter" && key !== " ";
  setTimeout(() => (isBrowsing = false));
});

document.addEventListener("input", ({ target }) => {
  if (!savesItself(target)) return;
  if (isBrowsing) say(texts.pressEnter, { isDone: true });
  else target.form.requestSubmit();
});

document.addEventListener("focusout", ({ target }) => isUnsent(target) && revert(target));
