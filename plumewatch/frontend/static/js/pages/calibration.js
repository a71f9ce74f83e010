// Calibration: a click on the picture starts a landmark, and a click on the map gives the newest one its place.

import { fill, say } from "../forms.js";
import "../map/map.js";
import "../player/player.js";
import { readJson } from "../regions.js";
import { ALARM_COLOUR, GUIDE_COLOUR } from "../player/canvas.js";

const [player, map, form, list] = ["#player", "#map", "#calibration", "#landmarks"].map((id) => document.querySelector(id));
let landmarks = [];
let fitted = null;

function row(landmark, index) {
  const item = document.querySelector("#landmark").content.firstElementChild.cloneNode(true);
  const miss = item.querySelector(".miss");
  item.querySelector(".number").textContent = index + 1;
  miss.textContent = typeof landmark.miss === "number" ? fill(miss.dataset.text, { miss: landmark.miss.toFixed(2) }) : "";
  for (const input of item.querySelectorAll("input")) {
    input.defaultValue = landmark[input.dataset.field] ?? "";
    input.oninput = () => {
      landmark[input.dataset.field] = input.value || null;
      draw();
    };
  }
  item.querySelector("button").onclick = () => show(landmarks.toSpliced(index, 1));
  return item;
}

function draw() {
  form.elements.landmarks.value = JSON.stringify(landmarks);
  document.querySelector("#fit").disabled = !landmarks.length;
  player.overlay = [
    { points: readJson("#fitted", 1), colour: GUIDE_COLOUR },
    ...landmarks.map(({ x, y }, index) => ({ points: [[x, y]], colour: ALARM_COLOUR, label: index + 1 })),
  ];
  const places = landmarks.map(({ place }, index) => [...(place ?? "").split(",").map((half) => Number(half.trim() || NaN)), index + 1]);
  map.mark(places.filter((place) => place.length === 3 && place.every(Number.isFinite)));
}

function show(next) {
  landmarks = next;
  list.replaceChildren(...landmarks.map(row));
  draw();
}

function showFit() {
  if (fitted === (fitted = document.querySelector("#fitted").textContent)) return;
  show(readJson("#fitted"));
}

/** The API tells of a landmark's fault by its index and its field. */
function showFault(event) {
  const faults = Object.entries(event.detail.ok ? {} : (event.detail.answer.landmarks ?? {}));
  const [index, byField] = faults.find(([, fault]) => Object.keys(fault).length) ?? [];
  const input = [...(list.children[index]?.querySelectorAll("input") ?? [])].find(({ dataset }) => byField[dataset.field]);
  if (!input) return;
  event.preventDefault();
  say(fill(form.dataset.fault, { number: Number(index) + 1, label: input.labels[0].firstChild.textContent, fault: byField[input.dataset.field] }));
  input.focus();
}

player.setAttribute("picking", "");
player.addEventListener("pick", ({ detail: { x, y } }) => show([...landmarks.filter(({ place }) => place), { x, y }]));
map.addEventListener("pick", ({ detail: { place } }) => landmarks.length && show(landmarks.with(-1, { ...landmarks.at(-1), place })));
form.addEventListener("answered", showFault);
form.onreset = (event) => event.preventDefault();
document.addEventListener("refreshed", showFit);
showFit();
