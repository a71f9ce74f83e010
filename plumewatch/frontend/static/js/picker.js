// A `data-pick` button asks the player or the map that it names for a spot, and submits its form with that.

let asking = null;

function stop() {
  asking?.source.removeAttribute("picking");
  asking = null;
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-pick]");
  if (!button || event.detail > 1) return;
  const wasAsking = asking?.form === button.form.id;
  stop();
  if (wasAsking) return;
  // By id, since a refresh may replace the form meanwhile.
  asking = { form: button.form.id, source: document.getElementById(button.dataset.pick) };
  asking.source.setAttribute("picking", "");
  asking.source.scrollIntoView({ block: "nearest" });
  asking.source.focus();
});

document.addEventListener("pick", (event) => {
  const form = event.target === asking?.source && document.getElementById(asking.form);
  if (!form) return;
  stop();
  for (const [name, value] of Object.entries(event.detail)) if (form.elements[name]) form.elements[name].value = value;
  form.requestSubmit();
});

document.addEventListener("keydown", (event) => event.key === "Escape" && stop());
