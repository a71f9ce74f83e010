// A camera list is previewed as soon as it is chosen, and can be imported once no row is faulty.

import { fill } from "../forms.js";

const ROWS_SHOWN = 500;
const [form, table, counts, check, commit] = ["#import", "#rows", "#counts", "#check", "#commit"].map((id) => document.querySelector(id));
const chooser = form.elements.file;

function row({ line, site, camera, preset, source, result, error, notes }) {
  const element = document.createElement("tr");
  for (const text of [line, site, camera, preset, source]) element.insertCell().textContent = text;
  const outcome = error || [table.dataset[result], notes.join(" ")].filter(Boolean).join(". ");
  Object.assign(element.insertCell(), { textContent: outcome, className: error ? "wraps error" : "wraps" });
  return element;
}

/** So that choosing the same file once more counts as a choice. The rows stay, to mend the file by. */
function forgetFile() {
  chooser.value = "";
  commit.disabled = true;
}

/** A browser may not read a file that has been saved since it was chosen, so the person must choose it again. */
async function sendIfUnchanged(event) {
  event.preventDefault();
  const [button, [file]] = [event.currentTarget, chooser.files];
  if (file && (await file.slice(0, 1).arrayBuffer().catch(() => null))) return form.requestSubmit(button);
  if (file) counts.textContent = fill(counts.dataset.changed, file);
  chooser.click();
}

chooser.onclick = forgetFile;
chooser.onchange = () => chooser.files.length && form.requestSubmit(check);
check.onclick = commit.onclick = sendIfUnchanged;

form.addEventListener("answered", (event) => {
  const { answer } = event.detail;
  table.hidden = !answer.rows;
  commit.disabled = !answer.rows || Boolean(answer.counts.faulty);
  counts.textContent = "";
  if (!answer.rows || answer.imported) return;
  event.preventDefault();
  const faultsFirst = answer.rows.toSorted((a, b) => Boolean(b.error) - Boolean(a.error) || b.notes.length - a.notes.length);
  table.querySelector("tbody").replaceChildren(...faultsFirst.slice(0, ROWS_SHOWN).map(row));
  const ignored = answer.ignored.length && fill(counts.dataset.ignored, { names: answer.ignored.join(", ") });
  counts.textContent = [fill(counts.dataset.counts, answer.counts), answer.counts.faulty && counts.dataset.faulty, ignored].filter(Boolean).join(" ");
});
