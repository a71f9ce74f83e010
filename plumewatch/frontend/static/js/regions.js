// Keeps a page current by fetching it again and replacing its `data-live` regions.
// A region with `data-version` is replaced only when that changes, so a player or a map inside it is left alone.

const TIMEOUT_MS = 10_000;
const PAUSE_MS = 40;
const PICTURES_WAIT_MS = 120;

const main = document.querySelector("main");
const served = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.outerHTML]));
let running = Promise.resolve();
let queued = null;

/** At most one fetch runs, and at most one waits behind it. */
export function refresh() {
  queued ??= running.then(() => {
    queued = null;
    const fetched = fetchRegions();
    running = fetched.catch(() => {}).then(() => new Promise((resume) => setTimeout(resume, PAUSE_MS)));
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
  await refresh().finally(() => (main.ariaBusy = null));
}

/** Briefly, so that a tile does not blink empty and an alarm is not kept waiting. */
function loadPictures(page) {
  const addresses = [...page.querySelectorAll("[data-live] image, [data-live] img:not([loading])")].map((one) => one.getAttribute("href") ?? one.getAttribute("src"));
  const loading = addresses.map((src) => new Promise((done) => Object.assign(new Image(), { onload: done, onerror: done, src })));
  return Promise.race([Promise.all(loading), new Promise((done) => setTimeout(done, PICTURES_WAIT_MS))]);
}

export function readJson(selector, index = 0) {
  return JSON.parse(document.querySelectorAll(`${selector} script`)[index].textContent);
}

async function fetchRegions() {
  const here = location.href;
  const address = main.querySelector("[data-live]") ? here : document.body.dataset.pulse;
  const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.redirected) return location.reload();
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  await loadPictures(page);
  if (here !== location.href) return;
  const focused = document.activeElement;
  for (const fresh of page.querySelectorAll("[data-live]")) replace(document.getElementById(fresh.id), fresh);
  if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("refreshed"));
}

function replace(region, fresh) {
  if (!region || region === fresh) return;
  const { version } = fresh.dataset;
  if (version === undefined ? served.get(fresh.id) === fresh.outerHTML : version === region.dataset.version) return;
  // What someone is typing is not taken from under them.
  if (version === undefined && region.querySelector("form[data-edited]:focus-within")) return;
  for (const one of [fresh, ...fresh.querySelectorAll("[data-live]")]) served.set(one.id, one.outerHTML);
  const { scrollTop } = region;
  region.replaceWith(fresh);
  fresh.scrollTop = scrollTop;
}
