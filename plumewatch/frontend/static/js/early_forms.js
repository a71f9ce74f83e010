// Runs before the modules. A form sent while they load waits for them, or the browser would put its fields in a URL.
addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!("api" in form.dataset) || event.defaultPrevented) return;
  event.preventDefault();
  addEventListener("DOMContentLoaded", () => form.requestSubmit(submitter), { once: true });
});
