// After an answer the queue starts again from its top, with a way back to what was just answered.

const form = document.querySelector("#group");

form?.addEventListener("answered", (event) => {
  if (!event.detail.ok) return;
  event.preventDefault();
  const query = new URLSearchParams(location.search.includes("unsure") ? "unsure" : "");
  query.set("answered", new FormData(form).getAll("alarms").map((one) => parseInt(one)));
  // Keys are held off until the next group shows.
  document.querySelector("main").ariaBusy = "true";
  location.replace(`?${query}`);
});

// A ticked box would otherwise keep the keys to itself.
form?.addEventListener("click", (event) => event.target.type === "checkbox" && event.target.blur());
