// A camera's setup: only the fields that its source needs, a live preview, and its place from the map.

import { describe, fill, request } from "../forms.js";
import { linkToMap } from "../map/position_fields.js";

const SITE_FIELDS = ["latitude", "longitude", "elevation_m", "timezone"];
const PREVIEW_PAUSE_MS = 1500;
const PREVIEW_LASTS_MS = 5 * 60_000;

const [form, siteKind, test, tested, preview] = ["#camera", "#site-kind", "#test", "#tested", "#preview"].map((id) => document.querySelector(id));
const fields = form.elements;
const showPlace = linkToMap(form);
const sites = new Map();
for (const site of JSON.parse(document.querySelector("#known-sites").textContent)) {
  sites.set(site.name.toLowerCase(), site);
  fields.site.list.append(new Option("", site.name));
}
/** What the person has entered for a new site. It outlasts a name such as "Ridge" on the way to "Ridge North". */
const entered = {};
let shownSite = namedSite();
let run = 0;

function namedSite() {
  return sites.get(fields.site.value.trim().replace(/\s+/g, " ").toLowerCase());
}

function showSite() {
  const site = namedSite();
  siteKind.textContent = site ? siteKind.dataset.known : fields.site.value.trim() && siteKind.dataset.new;
  if (site === shownSite) return;
  shownSite = site;
  for (const name of SITE_FIELDS) Object.assign(fields[name], { defaultValue: site?.[name] ?? "", value: (site ?? entered)[name] ?? "" });
  fields.timezone.placeholder = site?.zone ?? fields.timezone.dataset.unknown;
  showPlace();
}

function showFields() {
  for (const part of form.querySelectorAll("[data-only]")) part.hidden = !part.dataset.only.split(" ").includes(fields.source.value);
  for (const input of form.querySelectorAll("[data-only] input")) input.disabled = Boolean(input.closest("[hidden]"));
}

async function fetchPicture() {
  const response = await fetch(form.dataset.test, request(form));
  const answer = await response.json();
  if (!response.ok) throw new Error(describe(form, answer));
  preview.src = `data:image/jpeg;base64,${answer.picture}`;
  const presets = Object.entries(answer.presets).map((pair) => pair.join(" ").trim()).join(", ");
  return fill(fields.source.value === "ftp" ? tested.dataset.ftp : tested.dataset.works, answer) + (presets && ` · ${tested.dataset.presets} ${presets}`);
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
fields.site.oninput = showSite;
for (const name of SITE_FIELDS) fields[name].addEventListener("input", () => (entered[name] = fields[name].value));
// Adding a camera to a site must not put back what a colleague has changed of that site.
form.addEventListener("formdata", ({ formData }) => {
  for (const name of SITE_FIELDS) if (fields[name].value === fields[name].defaultValue) formData.delete(name);
});
showFields();
showSite();
