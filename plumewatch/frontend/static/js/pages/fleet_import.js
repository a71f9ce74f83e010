// A camera list is previewed as soon as it is chosen, and can be imported once no row is faulty.

import { fill } from "../forms.js";

const ROWS_SHOWN = 500;
const [form, table, counts, commit] = ["#import", "#rows", "#counts", "#commit"].map((id) => document.querySelector(id));

function row({ line, site, camera, source, result, error }) {
  const element = document.createElement("tr");
  for (const text of [line, site, camera, source]) element.insertCell().textContent = text;
  Object.assign(element.insertCell(), { textContent: error || table.dataset[result], className: error ? "wraps error" : "" });
  return element;
}

form.elements.file.onchange = () => form.requestSubmit(document.querySelector("#check"));

form.addEventListener("answered", (event) => {
  const { answer } = event.detail;
  table.hidden = !answer.rows;
  commit.disabled = !answer.rows || Boolean(answer.counts.faulty);
  counts.textContent = "";
  if (!answer.rows || answer.imported) return;
  event.preventDefault();
  const faultsFirst = answer.rows.toSorted((a, b) => Boolean(b.error) - Boolean(a.error));
  table.querySelector("tbody").replaceChildren(...faultsFirst.slice(0, ROWS_SHOWN).map(row));
  const ignored = answer.ignored.length && fill(counts.dataset.ignored, { names: answer.ignored.join(", ") });
  counts.textContent = [fill(counts.dataset.counts, answer.counts), answer.counts.faulty && counts.dataset.faulty, ignored].filter(Boolean).join(" ");
});
