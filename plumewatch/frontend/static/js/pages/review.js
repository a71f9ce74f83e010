// After an answer the queue starts again from its top, with a way back to what was just answered.
// If someone else answered first, the group is shown as it stands now.

const form = document.querySelector("#group");

form?.addEventListener("answered", (event) => {
  const { ok, answer } = event.detail;
  if (!ok && !answer.changed) return;
  event.preventDefault();
  const before = new URLSearchParams(location.search);
  const query = new URLSearchParams(before.has("unsure") ? "unsure" : "");
  const ticked = new FormData(form).getAll("alarms").map((one) => parseInt(one));
  query.set(ok ? "answered" : before.has("again") ? "again" : "alarm", ticked);
  if (!ok) query.set("changed", answer.changed);
  // Keys are held off until the next group shows.
  document.querySelector("main").ariaBusy = "true";
  location.replace(`?${query}`);
});

// A ticked box would otherwise keep the keys to itself.
form?.addEventListener("click", (event) => event.target.type === "checkbox" && event.target.blur());
