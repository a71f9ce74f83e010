// Sends each `<form data-api>` to the REST API, says what happened, and then refreshes the page or goes to its `data-then`.
// A PATCH form, or one marked `data-changes-only`, leaves out the fields that nobody has edited.
// The pressed button's `data-method`, `data-confirm`, `data-done` and `data-then` take the place of the form's.

import { changesIn, fieldsOf, labelOf, markSaved, revert } from "./fields.js";
import { isChanging, leaveFor, outdate, refresh } from "./regions.js";
import { DOUBLE_CLICK_MS } from "./slips.js";
import { fill, say, sayOnNextPage, texts } from "./toast.js";
import { currentForm } from "./unsaved.js";

export { fill, say };

const ABOUT_NO_FIELD = /^(detail|non_field_errors|__all__|\d+)$/;
let sending = Promise.resolve();
let last = {};

const fieldNamed = (form, name) => form && fieldsOf(form).find((field) => field.name === name);

/** The API's faults, each after the label of the field that it is about, or else after the API's name for it. */
export function describe(form, faults, name) {
  if (typeof faults === "string") {
    const field = fieldNamed(form, name);
    const label = (field && labelOf(field)) || name?.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
    return label ? `${label}: ${faults}` : faults;
  }
  const about = (key) => (ABOUT_NO_FIELD.test(key) || fieldNamed(form, name) ? name : key);
  const parts = Object.entries(faults ?? {}).map(([key, inner]) => describe(form, inner, about(key)));
  return parts.filter(Boolean).join(" ");
}

/** From the cookie, which stays right when another tab signs in again. */
export const csrfHeader = () => ({ "X-CSRFToken": document.cookie.match(/plumewatch_csrf=([^;]*)/)?.[1] });

export function request(form, submitter, fields = new FormData(form, submitter)) {
  const method = submitter?.dataset.method ?? form.dataset.method ?? "POST";
  const headers = csrfHeader();
  if (!("json" in form.dataset)) return { method, headers, body: fields };
  const values = [...fields].map(([name, value]) => [name, form.elements[name]?.dataset?.json === undefined ? value : JSON.parse(value)]);
  return { method, headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(Object.fromEntries(values)) };
}

/** An answer that is not JSON, such as a proxy's error page, becomes a fault that gives its status. */
export async function readAnswer(response) {
  const text = await response.text();
  try {
    return { ok: response.ok, answer: JSON.parse(response.ok ? text || "{}" : text) ?? {} };
  } catch {
    const sentence = response.status === 413 ? texts.tooLarge : response.status >= 500 ? texts.serverFault : texts.oddAnswer;
    return { ok: false, answer: { detail: fill(sentence, response) } };
  }
}

/** A browser will not send a file that has changed since it was chosen, and fails just as if the network had. */
async function whyUnsent(form) {
  for (const field of fieldsOf(form)) {
    for (const file of field.files ?? []) {
      if (await file.slice(0, 1).arrayBuffer().catch(() => null)) continue;
      field.value = "";
      return fill(texts.fileChanged, file);
    }
  }
  return texts.unreachable;
}

/** Null if the server asked a question, which `ask_first` invites, and the person said no. */
async function exchange(act) {
  const { form, submitter, address, fields } = act;
  const outcome = await fetch(address, request(form, submitter, fields))
    .then(readAnswer)
    .catch(async () => ({ ok: false, answer: { detail: await whyUnsent(currentForm(form)) } }));
  if (!outcome.answer.needs_confirmation || !fields.has("ask_first")) return outcome;
  fields.delete("ask_first");
  return confirm(outcome.answer.detail) ? exchange(act) : null;
}

function markFaults(form, faults) {
  const fields = fieldsOf(form);
  for (const field of fields) field.ariaInvalid = Object.hasOwn(faults, field.name) ? "true" : null;
  const first = fields.find((field) => field.ariaInvalid);
  first?.closest("details")?.setAttribute("open", "");
  first?.focus();
}

function revertChoices(form) {
  for (const field of fieldsOf(form)) if (field.matches("[data-submits]")) revert(field);
}

function showSecret(secret) {
  const dialog = document.querySelector("#secret");
  dialog.querySelector("pre").textContent = secret;
  dialog.showModal();
  return new Promise((closed) => (dialog.onclose = closed));
}

async function succeed({ form, fields, settings, edits }, answer) {
  const shown = currentForm(form);
  if (edits) markSaved(shown, fields);
  else if (!settings.then) shown.reset();
  outdate(shown);
  const done = settings.done ?? (settings.method === "DELETE" ? texts.removed : edits ? texts.saved : texts.done);
  const secretRead = answer.secret && showSecret(answer.secret);
  if (!settings.then) return say(done, { isDone: true });
  await secretRead;
  sayOnNextPage(done, { isDone: true });
  leaveFor(settings.then.replace("{id}", answer.id));
}

/** Whether the server accepted it. */
async function send(act) {
  document.documentElement.toggleAttribute("data-sending", true);
  const outcome = await exchange(act).finally(() => document.documentElement.removeAttribute("data-sending"));
  const shown = currentForm(act.form);
  if (!outcome?.ok) revertChoices(shown);
  if (!outcome) return false;
  const { ok, answer } = outcome;
  markFaults(shown, ok ? {} : answer);
  say("");
  // A page that shows the answer itself cancels this.
  if (!act.form.dispatchEvent(new CustomEvent("answered", { detail: outcome, cancelable: true }))) return ok;
  if (ok) await succeed(act, answer);
  else say(describe(shown, answer) || texts.refused);
  if (!isChanging()) await refresh().catch(() => {});
  return ok;
}

function actOf(form, submitter) {
  const settings = { ...form.dataset, ...submitter?.dataset };
  const changesOnly = settings.method === "PATCH" || "changesOnly" in settings;
  const unanswered = last.heldUntil === Infinity && currentForm(last.form) === form ? last.fields : null;
  const fields = changesOnly ? changesIn(form, submitter, unanswered) : new FormData(form, submitter);
  const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  const signature = JSON.stringify([address, settings.method, [...fields].map(([name, value]) => [name, value.name ?? value])]);
  return { form, submitter, settings, fields, address, signature, edits: changesOnly || settings.method === "PUT", heldUntil: Infinity };
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!("api" in form.dataset)) return;
  event.preventDefault();
  const act = actOf(form, submitter);
  const isRepeat = act.signature === last.signature && performance.now() < last.heldUntil && !("repeats" in act.settings);
  if (isRepeat || isChanging()) return;
  if (act.settings.confirm && !confirm(act.settings.confirm)) return revertChoices(form);
  const [pressed, pressedAt] = [submitter ?? form, performance.now()];
  [last, pressed.ariaBusy] = [act, "true"];
  // In turn, so that two quick keys both count, and in their order.
  sending = sending
    .then(() => send(act))
    .catch(reportError)
    .then((ok) => ([act.heldUntil, pressed.ariaBusy] = [ok ? pressedAt + DOUBLE_CLICK_MS : 0, null]));
});

document.addEventListener("input", ({ target }) => (target.ariaInvalid = null));
