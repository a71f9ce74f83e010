// Shows a new feed token as the addresses that a map program takes.

import { refresh } from "../regions.js";

const form = document.querySelector("#new-token");
const addresses = document.querySelector("#addresses");

form.addEventListener("answered", (event) => {
  const { ok, answer } = event.detail;
  if (!ok) return;
  event.preventDefault();
  for (const one of addresses.querySelectorAll("[data-file]")) one[one.matches("a") ? "href" : "value"] = answer.addresses[one.dataset.file];
  form.reset();
  addresses.hidden = false;
  addresses.focus();
  refresh().catch(() => {});
});

addresses.addEventListener("focusin", ({ target }) => target.select?.());
