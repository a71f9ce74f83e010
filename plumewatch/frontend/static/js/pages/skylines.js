// Has the server match views one after another, and shows each result as it comes.

import { csrfHeader, describe, fill, readAnswer, say } from "../forms.js";
import { refresh } from "../regions.js";
import { texts } from "../toast.js";

const status = document.querySelector("#matching");
const [text, progress, stop] = status.children;
let isStopped = false;

async function matchAll(views) {
  [isStopped, status.hidden, progress.max] = [false, false, views.length];
  for (const [index, view] of views.entries()) {
    if (isStopped) return;
    [text.textContent, progress.value] = [fill(status.dataset.text, { number: index + 1, total: views.length }), index];
    const address = status.dataset.address.replace("/0/", `/${view}/`);
    const response = await fetch(address, { method: "POST", headers: csrfHeader() });
    const { ok, answer } = await readAnswer(response);
    if (!ok) say(describe(null, answer));
    // One view that has changed meanwhile must not hold up the rest.
    if (!ok && ![400, 404, 409].includes(response.status)) return;
    refresh().catch(() => {});
  }
}

stop.onclick = () => (isStopped = true);
document.addEventListener("click", ({ target }) => {
  const views = target.closest("[data-views]")?.dataset.views.split(" ");
  if (!views || !status.hidden) return;
  matchAll(views)
    .catch(() => say(texts.unreachable))
    .finally(() => (status.hidden = true));
});
