// Carries what a person has typed, opened or focused from a region into the fresh copy that replaces it.

import { copyValue, fieldsOf, isEdited, isServedAlike, labelOf } from "./fields.js";
import { fill, say, texts } from "./toast.js";

const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";
const successors = new WeakMap();

/** The form that stands in this one's place now. */
export const currentForm = (form) => (successors.has(form) ? currentForm(successors.get(form)) : form);

const within = (root, selector) => [root, ...root.querySelectorAll(selector)].filter((one) => one.matches(selector));
const hiddenValues = (form) => [...form.querySelectorAll("[type=hidden]")].map(({ value }) => value).join();

/** Rows come and go, so an element is known by what it is for, never by its place. */
export function purpose(element) {
  if (element.matches("details")) return purpose(element.querySelector("summary") ?? element.parentElement);
  const form = element.closest("form") ?? (element.matches("summary") ? element.parentElement.querySelector("form") : null);
  const attributes = ["id", "name", "href", "formaction", "data-method"].map((name) => element.getAttribute(name));
  const choice = element.matches("button, [type=checkbox], [type=radio]") && element.value;
  const words = element.matches("summary, button:not([id], [name])") && element.textContent.replace(/[\d\s]/g, "");
  return JSON.stringify([element.localName, form?.getAttribute("action"), attributes, choice, words]);
}

/** Pairs the old elements with the fresh. Those of one purpose are told apart by their forms' hidden values, and then by order. */
function twins(region, fresh, selector) {
  const [before, after] = [region, fresh].map((root) => Map.groupBy(within(root, selector), purpose));
  const record = (element) => hiddenValues(element.closest("form") ?? element);
  const pairs = new Map();
  for (const [key, olds] of before) {
    const news = after.get(key) ?? [];
    const isOnly = olds.length === 1 && news.length === 1;
    for (const old of olds) {
      const index = news.findIndex((one) => isOnly || record(one) === record(old));
      if (index >= 0) pairs.set(old, news.splice(index, 1)[0]);
    }
  }
  return pairs;
}

/** `isSameSubject` is false when the region turns to another record, which starts with its details closed. */
export function replaceKeepingEdits(region, fresh, isSameSubject) {
  const focused = document.activeElement;
  const { selectionStart, selectionEnd, selectionDirection } = focused;
  const controls = twins(region, fresh, FOCUSABLE);
  const edited = within(region, "form").flatMap(fieldsOf).filter((field) => controls.has(field) && isEdited(field));
  for (const [old, twin] of twins(region, fresh, "form")) successors.set(old, twin);
  if (isSameSubject) for (const [old, twin] of twins(region, fresh, "details")) twin.open = old.open;
  for (const field of edited) copyValue(field, controls.get(field));
  // While a form is being sent, the change on the server is most likely our own.
  const mayClash = isSameSubject && !document.documentElement.hasAttribute("data-sending");
  const clash = mayClash && edited.find((field) => isEdited(controls.get(field)) && !isServedAlike(field, controls.get(field)));
  if (clash) say(fill(texts.changedMeanwhile, { label: labelOf(clash) ?? clash.name }));

  const { scrollTop, scrollLeft } = region;
  region.replaceWith(fresh);
  Object.assign(fresh, { scrollTop, scrollLeft });
  const twin = controls.get(focused);
  twin?.focus({ preventScroll: true });
  if (typeof selectionStart === "number") twin?.setSelectionRange(selectionStart, selectionEnd, selectionDirection);
}
