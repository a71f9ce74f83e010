// Sends each `<form data-api>` to the REST API, then refreshes the page or goes to its `data-then`.

import { refresh } from "./regions.js";

const TOAST_MS = 12_000;
const toast = document.querySelector("#toast");
let toastTimer;
let sending = Promise.resolve();

/** Puts values in the `{name}` places of a text that a template translated. */
export const fill = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name] ?? 0);

export function say(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), TOAST_MS);
}

/** The API's faults, each after the label of the field that it is about. */
export function describe(form, faults, name) {
  if (typeof faults === "string") {
    const label = form?.elements[name]?.labels?.[0]?.firstChild.textContent;
    return label ? `${label}: ${faults}` : faults;
  }
  return Object.entries(faults).map(([key, inner]) => describe(form, inner, name ?? key)).join(" ");
}

/** From the cookie, which stays right when another tab signs in again. */
export const csrfHeader = () => ({ "X-CSRFToken": document.cookie.match(/plumewatch_csrf=([^;]*)/)?.[1] });

export function request(form, submitter) {
  const fields = new FormData(form, submitter);
  const method = submitter?.dataset.method ?? form.dataset.method ?? "POST";
  const headers = csrfHeader();
  if (!("json" in form.dataset)) return { method, headers, body: fields };
  const values = [...fields].map(([name, value]) => [name, "json" in form.elements[name].dataset ? JSON.parse(value) : value]);
  return { method, headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(Object.fromEntries(values)) };
}

/** The same request without `ask_first`, which makes the server ask before it does something doubtful. */
function confirmed(options) {
  if (!(options.body instanceof FormData)) return { ...options, body: JSON.stringify({ ...JSON.parse(options.body), ask_first: undefined }) };
  options.body.delete("ask_first");
  return options;
}

async function send(form, address, options) {
  const response = await fetch(address, options);
  const answer = response.status === 204 ? {} : await response.json();
  if (answer.needs_confirmation) return confirm(answer.detail) && send(form, address, confirmed(options));
  const answered = new CustomEvent("answered", { detail: { ok: response.ok, answer }, cancelable: true });
  // A page that shows the answer itself cancels this.
  if (!form.dispatchEvent(answered)) return;
  say(response.ok ? "" : describe(form, answer));
  if (answer.secret) {
    document.querySelector("#secret pre").textContent = answer.secret;
    document.querySelector("#secret").showModal();
  }
  if (response.ok && form.dataset.then) return location.assign(form.dataset.then.replace("{id}", answer.id));
  if (response.ok && !form.closest("[data-live]:not([data-version])")) form.reset();
  if (response.ok) delete form.dataset.edited;
  await refresh().catch(() => {});
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!("api" in form.dataset)) return;
  event.preventDefault();
  const pressed = submitter ?? form;
  if (pressed.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  pressed.ariaBusy = "true";
  const [address, options] = [submitter?.getAttribute("formaction") ?? form.getAttribute("action"), request(form, submitter)];
  // In turn, so that two quick keys both count, and in their order.
  sending = sending
    .then(() => send(form, address, options))
    .catch(() => say(toast.dataset.unreachable))
    .then(() => (pressed.ariaBusy = null));
});

document.addEventListener("input", ({ target }) => {
  if ("submits" in target.dataset) target.form.requestSubmit();
  else if (target.form) target.form.dataset.edited = "";
});
toast.onclick = () => say("");
