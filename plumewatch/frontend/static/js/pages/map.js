// The map page: a click, or a typed position, asks which views cover that place.

import { visit } from "../regions.js";

const form = document.querySelector("#find");
let shown = document.querySelector("#found");

form.onsubmit = (event) => {
  event.preventDefault();
  visit(`?${new URLSearchParams(new FormData(form))}`);
};

document.addEventListener("pick", ({ detail }) => {
  form.elements.place.value = detail.place;
  form.requestSubmit();
});

// The marker and the box follow the place that the forms hold, however it came: Back changes it too.
document.addEventListener("refreshed", () => {
  if (shown.isConnected) return;
  shown = document.querySelector("#found");
  form.elements.place.value = shown.dataset.version;
  document.querySelector("#map").setAttribute("place", shown.querySelector("#found-place")?.dataset.place ?? "");
});
