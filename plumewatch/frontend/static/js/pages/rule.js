// The rule form: it shows the fields that the chosen channel has, and previews a template while it is typed.

import { describe, readAnswer, request } from "../forms.js";

const PREVIEW_AFTER_MS = 300;
const form = document.querySelector("#rule");
const preview = document.querySelector("#preview");
const { channel, body_template: template, body_format: format } = form.elements;
let timer;
let newest;

function showChannel() {
  for (const part of form.querySelectorAll("[data-channels]")) part.disabled = part.hidden = !part.dataset.channels.split(" ").includes(channel.value);
}

function show(text, kind = "") {
  [preview.textContent, preview.className] = [text, kind];
}

async function showPreview() {
  const fields = (newest = new FormData());
  if (!template.value.trim()) return show(preview.dataset.empty, "muted");
  for (const { name, value } of [template, format]) fields.set(name, value);
  const { ok, answer } = await fetch(preview.dataset.address, { ...request(form, null, fields), method: "POST" })
    .then(readAnswer)
    .catch(() => ({ answer: preview.dataset.unreachable }));
  if (fields === newest) show(ok ? answer.body : describe(null, answer.body_template ?? answer), ok ? "" : "error");
}

form.addEventListener("input", ({ target }) => {
  if (target === channel) showChannel();
  if (target.id === "no-headers") document.querySelector("#headers").disabled = target.checked;
  if (target !== template && target !== format) return;
  clearTimeout(timer);
  timer = setTimeout(showPreview, PREVIEW_AFTER_MS);
});

document.querySelector("#values").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  template.setRangeText(`{{ ${target.textContent} }}`, template.selectionStart, template.selectionEnd, "end");
  template.focus();
  template.dispatchEvent(new Event("input", { bubbles: true }));
});

showChannel();
showPreview();
