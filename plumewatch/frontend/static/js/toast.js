// The line at the foot of the screen that says what happened.

const FAULT_MS = 12_000;
const DONE_MS = 4000;

const toast = document.querySelector("#toast");
let timer;

/** The sentences that base.html has translated. */
export const texts = toast.dataset;

/** Puts values in the `{name}` places of a text that a template translated. */
export const fill = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name] ?? 0);

export function say(text, { isDone = false } = {}) {
  toast.textContent = text;
  toast.classList.toggle("done", isDone);
  clearTimeout(timer);
  timer = setTimeout(() => (toast.textContent = ""), isDone ? DONE_MS : FAULT_MS);
}

export const sayOnNextPage = (text, options = {}) => sessionStorage.setItem("toast", JSON.stringify([text, options]));

toast.onclick = () => say("");
if (sessionStorage.getItem("toast")) say(...JSON.parse(sessionStorage.getItem("toast")));
sessionStorage.removeItem("toast");
