// A click on the live picture turns the camera to that point.

import "../player/player.js";

const [player, form] = ["#player", "#centre"].map((id) => document.querySelector(id));

player.toggleAttribute("picking", Boolean(form));
player.addEventListener("pick", ({ detail: { x, y } }) => {
  [form.elements.x.value, form.elements.y.value] = [x, y];
  form.requestSubmit();
});
