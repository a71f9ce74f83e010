// Selects fires in the queue, and rejects them at once.
// What is selected is the alarms as they were when ticked. One that joins a row later, or changes, is left out.

import { isChanging, refresh } from "../regions.js";
import { fill, say } from "../toast.js";

const TAKEN_IN_MS = 1000;

const bar = document.querySelector("#selection");
const rejected = document.querySelector("#rejected");
let selected = new Set();
/** When each alarm, as it last rang, came on screen. */
let shownAt = null;
let order = new Map();
let lastTicked = null;
let lastStaged = null;

const rows = () => [...document.querySelectorAll("#waiting > [data-alarms]")];
const marksOf = (row) => row.dataset.alarms.split(" ");
const idOf = (mark) => Number.parseInt(mark);
const ringOf = (mark) => mark.split(",")[0];
const isTooNew = (mark) => performance.now() - shownAt.get(ringOf(mark)) < TAKEN_IN_MS;
const isWhole = (row) => marksOf(row).every((mark) => selected.has(mark));
const isTouched = (row) => marksOf(row).some((mark) => selected.has(mark));
const staged = () => document.querySelector("#stage").dataset.version;

/** An alarm that came while the finger was already on its way has not been seen, and is not ticked. */
function tick(some, isOn) {
  const marks = some.flatMap(marksOf);
  const meant = marks.filter((mark) => !isOn || !isTooNew(mark));
  for (const mark of meant) selected[isOn ? "add" : "delete"](mark);
  if (meant.length < marks.length) say(fill(bar.dataset.tooNew, { count: marks.length - meant.length }));
  rejected.hidden ||= selected.size > 0;
  show();
}

function showTick(box, isAll, isAny) {
  if (box) [box.checked, box.indeterminate] = [isAll, isAny && !isAll];
}

function showLines(panel, first, second) {
  for (const [line, text] of [[panel.querySelector("p b"), first], [panel.querySelector("p span"), second]]) {
    if (line.textContent !== text) line.textContent = text;
  }
}

function show() {
  const all = rows();
  for (const row of all) showTick(row.querySelector("input"), isWhole(row), isTouched(row));
  showTick(document.querySelector("#select-all"), all.every(isWhole), selected.size > 0);
  const [fires, { text, more }] = [all.filter(isTouched).length, bar.querySelector("p").dataset];
  showLines(bar, fill(text, { fires }), fill(more, { alarms: selected.size }));
  bar.hidden = !selected.size;
  const { alarms, seen_at: seenAt } = bar.querySelector("form").elements;
  [alarms.value, seenAt.value] = [JSON.stringify([...selected].map(idOf)), document.querySelector("#queue").dataset.readAt];
}

/** Rows do not trade places under someone who is ticking them. New fires still come first. */
function keepOrder() {
  const place = (row) => Math.min(...marksOf(row).map((mark) => order.get(idOf(mark)) ?? Infinity));
  const [served, focused] = [rows(), document.activeElement];
  const [fresh, known] = [served.filter((row) => place(row) === Infinity), served.filter((row) => place(row) < Infinity)];
  const wanted = [...fresh, ...known.sort((one, other) => place(one) - place(other))];
  if (selected.size && wanted.some((row, index) => row !== served[index])) {
    document.querySelector("#waiting").append(...wanted);
    focused.focus({ preventScroll: true });
  }
  order = new Map(rows().flatMap((row, index) => marksOf(row).map((mark) => [idOf(mark), index])));
}

function follow() {
  const [present, before] = [new Set(rows().flatMap(marksOf)), selected.size];
  selected = new Set([...selected].filter((mark) => present.has(mark)));
  shownAt = new Map([...present].map(ringOf).map((ring) => [ring, shownAt ? (shownAt.get(ring) ?? performance.now()) : -Infinity]));
  const isOurDoing = document.documentElement.hasAttribute("data-sending");
  if (selected.size < before && !isOurDoing) say(fill(bar.dataset.dropped, { count: before - selected.size }));
  // From then on, U is about the alarm on stage.
  if (staged() !== lastStaged) rejected.querySelector("button").dataset.key = "";
  lastStaged = staged();
  keepOrder();
  show();
}

function onClick({ target, shiftKey }) {
  const all = rows();
  if (target.id === "select-all") return tick(all, target.checked);
  if (target.closest("#clear-selection")) return tick(all, false);
  if (target.id === "dismiss") rejected.hidden = true;
  if (!target.matches("#waiting input")) return;
  const ends = [target.id, shiftKey ? lastTicked : target.id].map((id) => all.findIndex((row) => row.querySelector("input").id === id));
  const [first, last] = ends.map((end) => (end < 0 ? ends[0] : end)).sort((one, other) => one - other);
  lastTicked = target.id;
  tick(all.slice(first, last + 1), target.checked);
}

function onKey({ key, shiftKey, ctrlKey, metaKey, altKey, repeat, target }) {
  const isElsewhere = target.closest("input:not([type=checkbox], [type=range]), select") || document.querySelector(":popover-open, [picking]");
  if (ctrlKey || metaKey || altKey || repeat || isElsewhere) return;
  if (key === "Escape") tick(rows(), false);
  if (key?.toLowerCase() !== "x" || isChanging()) return;
  const some = shiftKey ? rows() : rows().filter((row) => row.querySelector("[aria-current]"));
  tick(some, !some.every(isWhole));
}

/** Shows the answer in place of the usual line at the foot of the screen. */
function onAnswer(form, showAnswer) {
  form.addEventListener("answered", (event) => {
    if (!event.detail.ok) return;
    event.preventDefault();
    const { verdicts, left } = event.detail.answer;
    showAnswer(verdicts, left.length ? fill(rejected.dataset.kept, { count: left.length }) : "");
    refresh().catch(() => {});
  });
}

if (bar) {
  onAnswer(bar.querySelector("form"), (verdicts, kept) => {
    tick(rows(), false);
    if (!verdicts.length) return say(kept);
    rejected.elements.verdicts.value = JSON.stringify(verdicts.map(({ id }) => id));
    rejected.querySelector("button").dataset.key = "u";
    rejected.hidden = false;
    showLines(rejected, fill(rejected.querySelector("p").dataset.text, { count: verdicts.length }), kept);
  });
  onAnswer(rejected, (verdicts, kept) => {
    rejected.hidden = true;
    say(`${fill(rejected.dataset.undone, { count: verdicts.length })} ${kept}`, { isDone: !kept });
  });
  document.addEventListener("submit", ({ target }) => target.closest("#stage") && (rejected.querySelector("button").dataset.key = ""));
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  document.addEventListener("refreshed", follow);
  follow();
}
