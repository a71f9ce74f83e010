// Runs before the page is drawn, and before the modules.

// A form sent while the modules load waits for them, or the browser would put its fields in a URL.
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!("api" in form.dataset) || event.defaultPrevented) return;
  event.preventDefault();
  addEventListener("DOMContentLoaded", () => form.requestSubmit(submitter), { once: true });
});

// Back brings a page out of the browser's cache, with the facts and the typed values that it was left with.
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") location.reload();
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
