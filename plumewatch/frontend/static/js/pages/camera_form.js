// A camera's setup: only the fields that its source needs, a live preview, and its place from the map.

import { describe, fill, request } from "../forms.js";
import "../map/map.js";

const PREVIEW_PAUSE_MS = 1500;
const PREVIEW_LASTS_MS = 5 * 60_000;

const [form, map, test, tested, preview] = ["#camera", "#map", "#test", "#tested", "#preview"].map((id) => document.querySelector(id));
const fields = form.elements;
let run = 0;

function showFields() {
  for (const part of form.querySelectorAll("[data-only]")) part.hidden = !part.dataset.only.split(" ").includes(fields.source.value);
  for (const input of form.querySelectorAll("[data-only] input")) input.disabled = Boolean(input.closest("[hidden]"));
}

function showPlace() {
  const place = [fields.latitude, fields.longitude].map(({ value }) => parseFloat(value.replace(",", ".")));
  if (place.every(Number.isFinite)) map.showPlace(place.join());
}

async function fetchPicture() {
  const response = await fetch(form.dataset.test, request(form));
  const answer = await response.json();
  if (!response.ok) throw new Error(describe(form, answer));
  preview.src = `data:image/jpeg;base64,${answer.picture}`;
  const presets = Object.entries(answer.presets).map((pair) => pair.join(" ").trim()).join(", ");
  return fill(tested.dataset.works, answer) + (presets && ` · ${tested.dataset.presets} ${presets}`);
}

/** It stops at the first failure, since cameras lock an account after a few wrong passwords. */
async function watch(own) {
  const until = Date.now() + PREVIEW_LASTS_MS;
  Object.assign(tested, { textContent: tested.dataset.waiting, className: "" });
  try {
    while (own === run && Date.now() < until) {
      tested.textContent = await fetchPicture();
      preview.hidden = false;
      await new Promise((resume) => setTimeout(resume, PREVIEW_PAUSE_MS));
    }
  } catch (error) {
    Object.assign(tested, { textContent: error.message, className: "error" });
    preview.hidden = true;
  }
  if (own === run) stopWatching();
}

function stopWatching() {
  run += 1;
  test.ariaPressed = false;
}

test.onclick = () => {
  if (test.ariaPressed === "true") return stopWatching();
  test.ariaPressed = true;
  watch(++run);
};
for (const name of ["url", "username", "password", "source"]) fields[name].addEventListener("input", stopWatching);
fields.source.onchange = showFields;
fields.latitude.onchange = fields.longitude.onchange = showPlace;
fields.site.oninput = () => {
  const known = [...fields.site.list.options].find(({ value }) => value.toLowerCase() === fields.site.value.trim().toLowerCase());
  for (const [name, value] of Object.entries(known?.dataset ?? {})) fields[name].value = value;
  showPlace();
};
map.addEventListener("pick", ({ detail }) => {
  [fields.latitude.value, fields.longitude.value] = detail.place.split(", ");
  map.mark([detail.place.split(", ").map(Number)]);
});
showFields();
