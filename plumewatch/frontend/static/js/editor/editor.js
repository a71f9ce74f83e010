// The label editor: joins the player, the tools and the store. Shapes between keyframes come from the server.

import { fill, say } from "../forms.js";
import "../player/player.js";
import { ARROWS } from "../player/viewport.js";
import { clamp, handlesOf, moved, reshaper, stretched } from "./drag.js";
import { colourOf, drawLanes } from "./timeline.js";
import { bounds, keyAt, placeOf, plumeUnder, withClear, withKey, withKeysWhere, withPlume, withStretch } from "./sheet.js";
import { Store, call } from "./store.js";

const SMALLEST_PX = 3;
const NUDGE = 0.002;
const [player, tools, saving, conflict, here, list, lanes, fire] = ["player", "tools", "saving", "conflict", "here", "plumes", "lanes", "fire"].map((id) => document.getElementById(id));

const store = new Store(tools.dataset.labels, {
  report(status, detail) {
    saving.dataset.state = status;
    saving.textContent = fill(saving.dataset[status], { who: detail });
    conflict.hidden = status !== "conflict";
    conflict.firstElementChild.textContent = status === "conflict" ? detail : "";
    if (fire.value.trim() !== store.sheet.fire.trim()) fire.value = store.sheet.fire;
    fire.disabled = false;
    showPlumes();
  },
  // The selection stays on its plume when the server's sheet has them in another order.
  replaced(before, after) {
    const place = placeOf(after, before.plumes[state.plume]);
    if (place >= 0) state.plume = place;
  },
});
/** `sketch` is a shape under the pointer, and `corners` are those picked so far. */
const state = { plume: 0, isNew: false, pans: false, from: null, sketch: null, corners: null, wanted: 0, suggestions: [] };

const frames = () => player.reel.frames.map(({ id }) => store.frames.get(id)).filter(Boolean);
const current = () => store.frames.get(player.reel.frames[player.index]?.id);
const goToTime = (at) => at !== undefined && player.goTo(player.reel.frames.findIndex(({ id }) => store.frames.get(id)?.at === at));

/** The sheet's own keys come first, so that an edit shows before the server has answered. */
function shapesOn(frame) {
  const shapes = new Map(frame.marks.map((mark) => [mark.plume - 1, mark]));
  store.sheet.plumes.forEach((plume, index) => keyAt(plume, frame.at) && shapes.set(index, keyAt(plume, frame.at)));
  if (state.sketch) shapes.set(state.sketch.plume, state.sketch);
  return shapes;
}

function marksFor({ id }) {
  const frame = store.frames.get(id);
  if (!frame) return [];
  const line = (outline, more) => ({ points: [...handlesOf(outline), handlesOf(outline)[0]], ...more });
  const shapes = [...shapesOn(frame)].map(([index, { outline, by }]) => {
    const isOwn = index >= 0 && index < store.sheet.plumes.length;
    return line(outline, { colour: isOwn ? colourOf(index) : "#fff", dashed: by === "model", handles: index === state.plume });
  });
  const suggested = state.suggestions.flatMap((plume) => keyAt(plume, frame.at) ?? []).map(({ outline }) => line(outline, { colour: "#fff", dashed: true }));
  const negatives = frame.negatives.map(({ box }) => line(box, { colour: "#7fb8f5", dashed: true }));
  return [...negatives, ...suggested, ...shapes, ...(state.corners?.length ? [{ points: state.corners, colour: "#fff", handles: true }] : [])];
}

function showPlumes() {
  state.plume = Math.max(Math.min(state.plume, store.sheet.plumes.length - 1), 0);
  const button = (textContent, onclick, more) => Object.assign(document.createElement("button"), { type: "button", textContent, onclick, ...more });
  const drawn = store.sheet.plumes.flatMap(({ keys }, index) => {
    const chip = button(fill(list.dataset.name, { number: index + 1 }), () => select(index), { ariaPressed: index === state.plume });
    chip.style.setProperty("--plume", colourOf(index));
    return keys.length ? chip : [];
  });
  const suggested = state.suggestions.slice(0, 1).map((plume) => {
    const chip = button(list.dataset.accept, () => accept(plume));
    chip.dataset.key = "a";
    chip.append(Object.assign(document.createElement("kbd"), { textContent: "A" }));
    return chip;
  });
  list.replaceChildren(...drawn, ...suggested);
  for (const [act, isOn] of [["newPlume", state.isNew], ["pan", state.pans], ["from", state.from !== null]]) tools.querySelector(`[data-act="${act}"]`).ariaPressed = isOn;
  // What has changed is measured from before the plume.
  player.firstSeen = store.sheet.plumes[state.plume]?.keys[0]?.at - 5 * 60_000;
  player.overlay = marksFor;
}

function showFrame() {
  const frame = current();
  if (!frame) return;
  const [all, shape] = [frames(), shapesOn(frame).get(state.plume)];
  const index = all.indexOf(frame);
  const place = fill(here.dataset.frame, { number: index + 1, count: all.length });
  here.textContent = [place, here.dataset[frame.truth], shape && here.dataset[shape.by], shape?.by === "person" && shape.who].filter(Boolean).join(" · ");
  const from = state.from === null ? index : all.findIndex(({ at }) => at === state.from);
  drawLanes(lanes, all, store.sheet.plumes, [Math.min(from, index), Math.max(from, index)]);
}

function select(index) {
  state.plume = index;
  if (!shapesOn(current()).has(index)) goToTime(store.sheet.plumes[index]?.keys[0]?.at);
  showPlumes();
}

function accept(plume) {
  state.suggestions = state.suggestions.filter((one) => one !== plume);
  state.plume = store.sheet.plumes.length;
  store.change(withPlume(store.sheet, state.plume, plume));
}

/** With no `plume`, the shape joins the one that it lies on, or starts another. */
function put(outline, plume = undefined, more = {}) {
  const [[x0, y0, x1, y1], { across, down }, { at }] = [bounds(outline), player.viewport.placing, current()];
  if (Math.min((x1 - x0) * across, (y1 - y0) * down) < SMALLEST_PX) return showPlumes();
  state.plume = plume ?? (state.isNew ? store.sheet.plumes.length : plumeUnder(store.sheet, at, outline, state.plume));
  state.isNew = false;
  store.change(withKey(store.sheet, state.plume, at, outline, more));
}

function grab(start, event) {
  if (!current() || state.pans || state.corners || event.button || event.shiftKey) return null;
  player.goTo(player.index);
  const shapes = [...shapesOn(current())].filter(([index]) => index < store.sheet.plumes.length && !state.isNew);
  const selectedFirst = shapes.toSorted(([a], [b]) => (b === state.plume) - (a === state.plume));
  const drags = selectedFirst.map(([index, { outline }]) => [index, reshaper(outline, start, player.viewport.placing)]);
  const [index, outlineAt] = drags.find(([, drag]) => drag) ?? [undefined, (point) => bounds([...start.map(clamp), ...point])];
  if (index !== undefined) select(index);
  return {
    move(point) {
      state.sketch = { plume: index ?? -1, outline: outlineAt(point.map(clamp)), by: "person" };
      player.overlay = marksFor;
    },
    end(isKept) {
      const { sketch } = state;
      state.sketch = null;
      if (sketch && isKept) put(sketch.outline, index === undefined ? index : state.plume);
      else showPlumes();
    },
  };
}

/** Starts picking, or finishes it. With none `wanted` it is cancelled. */
function pickCorners(wanted) {
  const { corners } = state;
  [state.corners, state.wanted] = [corners ? null : [], wanted];
  player.toggleAttribute("picking", !corners);
  if (!corners) player.focus();
  else if (wanted && corners.length >= Math.min(wanted, 3)) put(wanted === 2 ? bounds(corners.flat()) : corners.flat());
  showPlumes();
}

async function ask(action, body) {
  const unreachable = () => ({ fault: list.dataset.unreachable });
  const { answer, fault } = await store.during(call(`${store.address}${action}/`, "POST", body).catch(unreachable));
  if (fault) say(fault);
  return fault ? null : answer;
}

/** Cuts the plume off on one side of this frame, which becomes a keyframe. */
function trim(keeps, more) {
  const [{ at }, shape] = [current(), shapesOn(current()).get(state.plume)];
  if (!store.sheet.plumes[state.plume]?.keys.length) return;
  const { keys } = store.sheet.plumes[state.plume];
  const outline = (shape ?? (at < keys[0].at ? keys[0] : keys.at(-1))).outline;
  store.change(withKeysWhere(withKey(store.sheet, state.plume, at, outline, more), state.plume, (key) => keeps(key.at, at)));
}

/** The selection, or else this frame. */
function mark(says) {
  const ends = [state.from ?? current().at, current().at];
  const isBesideOutline = says === "smoke" && shapesOn(current()).size;
  state.from = null;
  store.change(withStretch(store.sheet, Math.min(...ends), Math.max(...ends), isBesideOutline ? "more_smoke" : says));
}

/** The selection, or else all up to this frame. */
function markClear() {
  const [ends, isSelection] = [[state.from ?? 0, current().at], state.from !== null];
  state.from = null;
  store.change(withClear(store.sheet, frames().filter(({ at }) => Math.min(...ends) <= at && at <= Math.max(...ends)), isSelection));
}

/** What a trace depends on. The server rounds outlines and signs keys, which changes neither. */
const shapeOf = (plume) => JSON.stringify(plume?.keys.map(({ at, outline, starts, ends }) => [at, outline.map((part) => +part.toFixed(5)), !starts, !ends]));

function keyTimes() {
  const keys = store.sheet.plumes[state.plume]?.keys ?? [];
  return keys.filter((key, index) => key.by === "person" || index === 0 || index === keys.length - 1).map(({ at }) => at);
}

const actions = {
  async trace() {
    const plume = store.sheet.plumes[state.plume] ?? { keys: [] };
    const traced = await ask("trace", { plume });
    if (!traced) return;
    const index = placeOf(store.sheet, plume);
    // An edit made to this plume meanwhile is worth more than the trace.
    if (shapeOf(store.sheet.plumes[index]) !== shapeOf(plume)) return say(list.dataset.overtaken);
    store.change(withPlume(store.sheet, index, traced.plume));
    goToTime(traced.plume.keys[0].at);
  },
  async propose() {
    const found = await ask("propose");
    if (!found) return;
    state.suggestions = found.map(({ plume }) => plume);
    if (state.suggestions.length) goToTime(state.suggestions[0].keys[0].at);
    else say(list.dataset.none);
    showPlumes();
  },
  boxByCorners: () => pickCorners(2),
  polygon: () => pickCorners(Infinity),
  startsHere: () => trim((at, start) => at >= start, { starts: true }),
  endsHere: () => trim((at, end) => at <= end, { ends: true }),
  previousKey: () => goToTime(keyTimes().findLast((at) => at < current().at)),
  nextKey: () => goToTime(keyTimes().find((at) => at > current().at)),
  nextPlume: () => select((state.plume + 1) % Math.max(store.sheet.plumes.length, 1)),
  removeKey: () => keyAt(store.sheet.plumes[state.plume], current().at) && store.change(withKeysWhere(store.sheet, state.plume, (key) => key.at !== current().at)),
  removePlume: () => store.sheet.plumes[state.plume] && store.change(withKeysWhere(store.sheet, state.plume, () => false)),
  clearUpTo: markClear,
  newPlume: () => (state.isNew = !state.isNew),
  pan: () => (state.pans = !state.pans),
  from: () => (state.from = state.from === null ? current().at : null),
  undo: () => store.undo(),
  redo: () => store.redo(),
  takeTheirs: () => store.settle("theirs"),
  keepMine: () => store.settle("mine"),
};

document.addEventListener("click", ({ target }) => {
  const { act, says } = target.closest("button")?.dataset ?? {};
  if (!current() || !(act || says)) return;
  if (says) mark(says);
  else actions[act]();
  showPlumes();
});

player.addEventListener("pick", ({ detail: { x, y } }) => {
  if (state.corners?.push([x, y]) === state.wanted) pickCorners(state.wanted);
  showPlumes();
});

// Before the page's other keys, which know nothing of Shift and Ctrl.
addEventListener("keydown", (event) => {
  if (!current() || event.target === fire) return;
  const [arrow, isCommand, shape] = [ARROWS[event.key], event.ctrlKey || event.metaKey, shapesOn(current()).get(state.plume)];
  if (event.key === "Escape" && state.corners) pickCorners(0);
  else if (isCommand && event.key.toLowerCase() === "z") store[event.shiftKey ? "redo" : "undo"]();
  else if (isCommand && arrow && shape) put((event.shiftKey ? stretched : moved)(shape.outline, ...arrow.map((step) => step * NUDGE)), state.plume);
  else if (event.shiftKey && arrow?.[0] && !state.corners) player.goTo(player.index + 10 * arrow[0]);
  else if (event.key === "Home" || event.key === "End") player.goTo(event.key === "End" ? Infinity : 0);
  else return;
  event.preventDefault();
}, true);

lanes.onpointerdown = lanes.onpointermove = ({ buttons, offsetX }) => buttons && player.goTo(Math.round((offsetX / lanes.clientWidth) * (frames().length - 1)));
player.slider.onpointerup = () => player.slider.blur();
player.addEventListener("drawn", showFrame);
player.viewport.grab = grab;
fire.oninput = () => store.change({ ...store.sheet, fire: fire.value }, "fire");
addEventListener("beforeunload", (event) => store.isUnsaved && event.preventDefault());
document.addEventListener("refreshed", () => {
  const isBehind = Number(document.querySelector("#revision").dataset.revision) > store.revision;
  if (!store.sheet || isBehind || player.reel.frames.some(({ id }) => !store.frames.has(id))) store.load().catch(() => {});
});

await Promise.all([store.load(), player.loaded]);
player.boxes();
goToTime(store.sheet.plumes[0]?.keys[0]?.at ?? frames().find(({ truth, negatives }) => truth === "unboxed" || negatives.length)?.at);
