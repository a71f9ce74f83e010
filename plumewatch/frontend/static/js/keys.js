// A key presses the button that names it in `data-key`. J and K walk the queue.

import { isChanging, visit } from "./regions.js";

const REPEATING = ["arrowleft", "arrowright", "+", "-", "="];

/** The grid hides the stage, whose alarm must not be answered unseen. */
const isOffered = (button) => !button.closest(".selection[hidden], .console.grid #stage");

/** Not where the queue lies under the stage, which would scroll away. */
const keepInSight = (row) => matchMedia("(width >= 60rem)").matches && row?.scrollIntoView({ block: "nearest" });

function walkQueue(step) {
  const rows = [...document.querySelectorAll(".alarm-row.open")];
  const here = rows.findIndex((row) => row.ariaCurrent);
  const next = rows.at(here < 0 ? 0 : (here + step) % rows.length);
  if (next) visit(next.href).then(() => keepInSight(document.getElementById(next.id)));
  return next;
}

document.addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  const isTyping = event.target.closest("input:not([type=range], #queue input), select, textarea");
  const ownsArrows = event.target.closest("input, fire-map") && !/^[a-z1-9]$/.test(key);
  if (!key || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || isTyping || ownsArrows) return;
  // A held key must not answer one alarm after another.
  if (event.repeat && !REPEATING.includes(key)) return;
  if (isChanging() || document.querySelector("main").hidden) return;
  if (document.querySelector("#keys:popover-open, dialog[open]") && key !== "?") return;
  if (key === "k" && history.state?.isVisit) return history.back();
  if ((key === "j" || key === "k") && walkQueue(key === "j" ? 1 : -1)) return;
  const button = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key.split(" ").includes(key) && isOffered(one));
  if (button) event.preventDefault();
  button?.click();
});
