// The queue is the same for everyone. This marks the row that is on stage, and loads the pictures that are in sight.

import "./selection.js";

const PICTURE_KEPT_MS = 15_000;

const main = document.querySelector("main");
/** By row: the picture on show, and since when. */
let shown = new Map();
/** By row: the server's latest picture, while it waits its turn. */
const latest = new WeakMap();

const addressOf = (picture) => picture.querySelector("image").dataset.href;

function isInSight(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > -innerHeight / 2 && top < 1.5 * innerHeight;
}

/** A row keeps its picture for a while, or in a storm every console would fetch every frame. */
function showPictures() {
  const before = shown;
  shown = new Map();
  const rows = [...document.querySelectorAll(".alarm-row")].map((row) => [row, isInSight(row)]);
  for (const [row, isSeen] of rows) {
    const present = row.querySelector(".picture");
    if (!latest.has(row)) latest.set(row, present);
    const [fresh, kept] = [latest.get(row), before.get(row.id)];
    const isDue = !kept || (performance.now() - kept.since > PICTURE_KEPT_MS && addressOf(fresh) !== addressOf(kept.picture));
    const next = isSeen && isDue ? { picture: fresh, since: performance.now() } : kept;
    if (!next) continue;
    shown.set(row.id, next);
    if (next !== kept) fresh.querySelector("image").setAttribute("href", addressOf(fresh));
    if (next.picture !== present) present.replaceWith(next.picture);
  }
}

function markStaged() {
  const { version } = document.querySelector("#stage").dataset;
  for (const row of document.querySelectorAll(".alarm-row")) {
    const isOfItsFire = ` ${row.parentElement.dataset.alarms}`.includes(` ${version}:`);
    row.ariaCurrent = row.id === `row-${version}` || isOfItsFire ? "true" : null;
  }
}

function showGrid(isOn) {
  main.classList.toggle("grid", isOn);
  document.querySelector("#overview")?.setAttribute("aria-pressed", isOn);
  showPictures();
}

function update() {
  markStaged();
  showGrid(main.matches(".grid") && Boolean(document.querySelector("#overview")));
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("#overview")) showGrid(!main.matches(".grid"));
  else if (target.closest("a[data-stage]")) showGrid(false);
});
document.addEventListener("refreshed", update);
document.addEventListener("scroll", showPictures, { capture: true, passive: true });
setInterval(showPictures, 1000);
update();
