// The map page: a click, or a typed position, asks which views cover that place.

import { visit } from "../regions.js";

const form = document.querySelector("#find");

form.onsubmit = async (event) => {
  event.preventDefault();
  await visit(`?${new URLSearchParams(new FormData(form))}`);
  const found = document.querySelector("#found-place");
  if (found) document.querySelector("#map").showPlace(found.dataset.place);
};

document.addEventListener("pick", ({ detail }) => {
  form.elements.place.value = detail.place;
  form.requestSubmit();
});
