// The mask editor: each click on the picture adds a corner.

import "../player/player.js";
import { readJson } from "../regions.js";
import { ALARM_COLOUR, GUIDE_COLOUR } from "../player/canvas.js";

const player = document.querySelector("#player");
const form = document.querySelector("#mask-form");
let corners = [];

function show(next = corners) {
  corners = next;
  form.elements.outline.value = JSON.stringify(corners);
  document.querySelector("#save-mask").disabled = corners.length < 3;
  player.overlay = [
    ...readJson("#outlines").map((points) => ({ points, closed: true, colour: GUIDE_COLOUR })),
    { points: corners, closed: true, colour: ALARM_COLOUR },
    ...corners.map((corner) => ({ points: [corner], colour: ALARM_COLOUR })),
  ];
}

player.setAttribute("picking", "");
player.addEventListener("pick", ({ detail: { x, y } }) => show([...corners, [x, y]]));
document.querySelector("#drop-corner").onclick = () => show(corners.slice(0, -1));
form.onreset = () => show([]);
document.addEventListener("refreshed", () => show());
show();
