// Keeps a slip of the hand from acting: a double click, a button that changes under the pointer,
// a held Enter, or an arrow key on a choice that saves itself.

import { isEdited, revert } from "./fields.js";
import { say, texts } from "./toast.js";
import { purpose } from "./unsaved.js";

export const DOUBLE_CLICK_MS = 500;

const shield = document.querySelector("#shield");
let shieldTimer;
let aim = null;
let isBrowsing = false;

const acts = (element) => element?.type === "submit" && element.form?.matches("[data-api]") && !element.matches("[data-repeats]");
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
  if (event.detail && event.target.closest("a[data-stage]")) cover(event);
  if (!acts(event.target.closest("button"))) return;
  // The browser's own count also knows of a first click on the page before this one. A key has none.
  if (event.detail > 1) event.preventDefault();
  else if (event.detail) cover(event);
});

document.addEventListener("pointermove", ({ clientX, clientY, pointerType, target }) => {
  if (target === shield) return;
  const button = target.closest?.("button, #waiting label");
  aim = pointerType === "mouse" ? { clientX, clientY, at: button && purpose(button.control ?? button) } : null;
});

// When a colleague is a moment quicker, "Acknowledge" turns into "Undo" under a finger that is already coming down. Rows move too.
document.addEventListener("refreshed", () => {
  const under = aim ? document.elementsFromPoint(aim.clientX, aim.clientY) : [];
  const button = under.find(acts) ?? under.find((one) => one.matches("#waiting label"))?.control;
  if (!button || purpose(button) === aim.at) return;
  aim.at = purpose(button);
  cover(aim);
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
