// Keeps a page current by fetching what has changed and replacing its `data-live` regions.
// A page that names its topics in `data-follows` is answered in parts. Any other is fetched whole.
// A region with `data-version` is replaced only when that changes, so a player or a map inside it is left alone.

import { say, sayOnNextPage } from "./toast.js";
import { replaceKeepingEdits } from "./unsaved.js";

const TIMEOUT_MS = 10_000;
const PAUSE_MS = 40;
const PICTURES_WAIT_MS = 120;
const CLICK_WAIT_MS = 400;
const GONE = [403, 404, 410];
const TOPICS = ["record", "status", "pictures", "clock"];
const FRAME_TOPICS = ["record", "status"];
const WHOLE_PAGE_REST = 15;
const LONGEST_REST_MS = 5000;

const main = document.querySelector("main");
const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.outerHTML]));
const { access } = document.querySelector("[data-access]").dataset;
let clickEnded = null;
let isLeaving = false;
let running = Promise.resolve();
let queued = null;
const hasParts = Boolean(main.dataset.follows);
const hasRegions = Boolean(main.querySelector("[data-live]"));
const follows = hasParts ? main.dataset.follows.split(" ") : hasRegions || main.querySelector("frame-player") ? ["record", "clock"] : [];
/** The topics to fetch next, and the server's name for their latest change. With no name, nothing shared will do. */
let due = { topics: new Set(), change: undefined };
/** The server's name for the change that was last shown, if it has one. Pages that give it share their answers. */
export let shownChange;
let restsUntil = 0;
let resting = null;

/** Fetches afresh, as after something that this person did. */
export const refresh = () => follow(TOPICS, null);

/** Fetches what these topics touch, and whatever failed before. At most one fetch runs, and at most one waits behind it. */
export function follow(topics, change) {
  for (const topic of topics) if (follows.includes(topic) || FRAME_TOPICS.includes(topic)) due.topics.add(topic);
  if (!due.topics.size) return running;
  if (due.change !== null) due.change = change ?? null;
  queued ??= running.then(() => {
    const asked = due;
    [queued, due] = [null, { topics: new Set(), change: undefined }];
    const fetched = fetchRegions(asked);
    const askAgain = () => (due = { topics: new Set([...due.topics, ...asked.topics]), change: null });
    running = fetched.catch(askAgain).then(() => new Promise((resume) => setTimeout(resume, PAUSE_MS)));
    return fetched;
  });
  return queued;
}

/** Shows another address of the same page without reloading it. */
export async function visit(address) {
  const before = location.href;
  history.pushState({ isVisit: true }, "", address);
  // With the server away, this page and its warning are worth more than the browser's error page.
  await arrive().catch(() => history.replaceState(history.state, "", before));
}

export async function arrive() {
  main.ariaBusy = "true";
  await follow(["record", "pictures"], null).finally(() => (main.ariaBusy = null));
}

export function leaveFor(address) {
  [isLeaving, main.ariaBusy] = [true, "true"];
  // The person may stop the next page from loading.
  setTimeout(() => ([isLeaving, main.ariaBusy] = [false, null]), TIMEOUT_MS);
  location.assign(address);
}

/** Whether another record or page is on its way, so that a key or a click would act on the one that is leaving. */
export const isChanging = () => Boolean(main.ariaBusy);

/** Has the next refresh replace the region round this element, even if the server's copy has not changed. */
export const outdate = (element) => served.delete(element.closest("[data-live]")?.id);

/** Briefly, so that a tile does not blink empty and an alarm is not kept waiting. */
function loadPictures(page) {
  const pictures = [...page.querySelectorAll("[data-live] image[href], [data-live] img:not([loading])")];
  const addresses = pictures.map((one) => one.getAttribute("href") ?? one.getAttribute("src"));
  const loading = addresses.map((src) => new Promise((done) => Object.assign(new Image(), { onload: done, onerror: done, src })));
  return Promise.race([Promise.all(loading), new Promise((done) => setTimeout(done, PICTURES_WAIT_MS))]);
}

export function readJson(selector, index = 0) {
  return JSON.parse(document.querySelectorAll(`${selector} script`)[index].textContent);
}

export const naming = (change) => (change ? { "Plumewatch-Change": change } : {});

async function fetchPage(address, { topics, change }) {
  const headers = naming(change);
  if (hasParts || address === document.body.dataset.pulse) headers["Plumewatch-Changed"] = [...topics].join(" ");
  const response = await fetch(address, { headers, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (GONE.includes(response.status)) return null;
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  // Signed out, or the record has moved.
  if (response.redirected && !isLeaving) location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // Parts are the same for many readers, so who this one is comes beside them.
  if (response.headers.has("Plumewatch-Access")) page.body.dataset.access = response.headers.get("Plumewatch-Access");
  return page;
}

const accessOf = (page) => page.querySelector("[data-access]")?.dataset.access ?? access;

/** A whole page is dear, so while news keeps coming it rests between fetches. Alarms still ring meanwhile. */
function mustRest(change) {
  const restMs = restsUntil - performance.now();
  clearTimeout(resting);
  if (!change || restMs <= 0) return false;
  resting = setTimeout(() => follow(["clock"], null).catch(() => {}), restMs);
  return true;
}

/** This page as it is now. If the change is not about it, or it can no longer be seen, the frame round it will do. */
async function fetchCurrent(here, asked) {
  const isTouched = follows.some((topic) => asked.topics.has(topic)) && (hasParts || (hasRegions && !mustRest(asked.change)));
  const frame = isTouched ? null : await fetchPage(document.body.dataset.pulse, asked);
  if (frame && accessOf(frame) === access && !main.hidden) return { page: frame };
  const started = performance.now();
  const page = await fetchPage(here, asked);
  restsUntil = started + Math.min(WHOLE_PAGE_REST * (performance.now() - started), LONGEST_REST_MS);
  return page ? { page } : { page: frame ?? (await fetchPage(document.body.dataset.pulse, asked)), isGone: true };
}

async function fetchRegions(asked) {
  const here = location.href;
  const { page, isGone = false } = await fetchCurrent(here, asked);
  await Promise.all([loadPictures(page), clickEnded]);
  if (isLeaving) return;
  if (here !== location.href) return void follow(asked.topics, null).catch(() => {});
  const { home, goneText } = document.querySelector("[data-home]")?.dataset ?? {};
  if (isGone && home && home !== location.pathname) {
    history.replaceState(null, "", home);
    say(goneText);
    if (accessOf(page) !== access) sayOnNextPage(goneText);
    return fetchRegions({ topics: new Set(TOPICS) });
  }
  // Another role, or other sites, change menus and lists that are in no live region.
  if (!isGone && accessOf(page) !== access) return location.reload();
  [main.hidden, document.querySelector("#gone").hidden] = [isGone, !isGone];
  for (const fresh of page.querySelectorAll("[data-live]")) replace(document.getElementById(fresh.id), fresh);
  shownChange = asked.change;
  document.dispatchEvent(new CustomEvent("refreshed", { detail: asked.topics }));
}

function replace(region, fresh) {
  if (!region || region === fresh) return;
  const { version } = fresh.dataset;
  if (version === undefined ? served.get(fresh.id) === fresh.outerHTML : version === region.dataset.version) return;
  // A list that someone is choosing from would shut. The next refresh catches up.
  if (CSS.supports("selector(:open)") && region.querySelector("select:open")) return;
  for (const one of [fresh, ...fresh.querySelectorAll("[data-live]")]) served.set(one.id, one.outerHTML);
  replaceKeepingEdits(region, fresh, version === undefined);
}

// A click is lost if its button is replaced between the press and the release.
addEventListener("pointerdown", () => {
  clickEnded = new Promise((ended) => {
    addEventListener("click", () => setTimeout(ended), { once: true });
    setTimeout(ended, CLICK_WAIT_MS);
  });
});
