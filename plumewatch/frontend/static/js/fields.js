// What a person has changed in a form: a field is edited while it differs from what the server gave it.

const isTick = (field) => field.type === "checkbox" || field.type === "radio";

/** The fields that a person can fill in. */
export const fieldsOf = (form) => [...form.elements].filter((one) => one.matches("select, textarea, input:not([type=hidden], [type=submit])"));

/** What the field held when it was served. The browser works that out for a copy, in a form that is reset. */
function served(field) {
  const form = document.createElement("form");
  const copy = form.appendChild(field.cloneNode(true));
  copy.removeAttribute("form");
  form.reset();
  return copy;
}

export function valueOf(field) {
  if (field.options) return JSON.stringify([...field.selectedOptions].map(({ value }) => value));
  return isTick(field) ? field.checked : field.value;
}

export const isEdited = (field) => valueOf(field) !== valueOf(served(field));

export const isServedAlike = (one, other) => valueOf(served(one)) === valueOf(served(other));

export function copyValue(from, to) {
  if (to.type === "select-multiple") for (const option of to.options) option.selected = JSON.parse(valueOf(from)).includes(option.value);
  else if (to.type === "file") to.files = from.files;
  else if (isTick(to)) to.checked = from.checked;
  else to.value = from.value;
}

/** Takes back an edit, in the whole group if it is a radio button. */
export function revert(field) {
  for (const one of fieldsOf(field.form)) if (one.name === field.name) copyValue(served(one), one);
}

/** Makes the values that the server has accepted the ones that later edits are measured from. */
export function markSaved(form, sent) {
  for (const field of fieldsOf(form).filter(({ name }) => sent.has(name))) {
    const values = sent.getAll(field.name);
    if (field.type === "password" || field.type === "file") field.value = "";
    else if (field.options) for (const option of field.options) option.defaultSelected = values.includes(option.value);
    else if (isTick(field)) field.defaultChecked = values.includes(field.value);
    else field.defaultValue = values.at(-1);
  }
}

/**
 * The edited fields, the hidden ones and the pressed button. A box that was unticked is sent as "false", an emptied list as "".
 * A field that is in `unanswered`, the request still on its way, may have been changed back since.
 */
export function changesIn(form, submitter, unanswered) {
  const sent = new FormData(form, submitter);
  const named = fieldsOf(form).filter((field) => field.name && field.name !== submitter?.name && !field.matches(":disabled"));
  for (const [name, group] of Map.groupBy(named, (field) => field.name)) {
    if (!group.some(isEdited) && !unanswered?.has(name)) sent.delete(name);
    else if (!sent.has(name)) sent.set(name, ["on", "true"].includes(group[0].value) ? "false" : "");
  }
  return sent;
}

/** As the page names it to people. */
export function labelOf(field) {
  const isGroup = field.form.elements[field.name] instanceof RadioNodeList;
  const label = (isGroup && field.closest("fieldset")?.querySelector("legend")) || field.labels?.[0];
  const words = [...(label?.childNodes ?? [])].filter((node) => !node.contains(field)).map((node) => node.textContent.trim());
  return words.find(Boolean) ?? field.ariaLabel;
}
