// The strip under the player: what each frame is, and where each plume's keyframes lie.

import { clear } from "../player/canvas.js";

const LANE_PX = 14;
const MOST_LANES = 6;
const PLUME_COLOURS = ["#ff4d26", "#2ec4ff", "#d879ff", "#ffd84d", "#4be3a0"];

export const colourOf = (plume) => PLUME_COLOURS[plume % PLUME_COLOURS.length];

const truthColours = Object.fromEntries([...document.querySelectorAll("[data-truth]")].map((one) => [one.dataset.truth, getComputedStyle(one).backgroundColor]));

/** `frames` are the labelled frames in order, and `selection` is the first and last index of those chosen. */
export function drawLanes(canvas, frames, plumes, selection) {
  const shown = plumes.slice(0, MOST_LANES);
  canvas.style.height = `${LANE_PX * (1 + Math.max(shown.length, 1))}px`;
  const { context, width, height } = clear(canvas);
  const pitch = width / Math.max(frames.length - 1, 1);
  const fill = (colour, index, top, tall, count = 1) => {
    context.fillStyle = colour;
    context.fillRect(Math.round((index - 0.5) * pitch), top, Math.ceil(count * pitch), tall);
  };
  frames.forEach(({ truth, marks, negatives }, index) => {
    fill(truthColours[truth === "unknown" && negatives.length ? "negative" : truth], index, 0, LANE_PX - 3);
    for (const { plume } of marks) if (plume <= shown.length) fill(colourOf(plume - 1), index, plume * LANE_PX + 5, 3);
  });
  const places = new Map(frames.map(({ at }, index) => [at, index]));
  const { color } = getComputedStyle(canvas);
  Object.assign(context, { fillStyle: color, font: "12px system-ui", textAlign: "center" });
  shown.forEach(({ keys }, lane) => {
    for (const { at, by } of keys) if (by === "person") context.fillText("◆", places.get(at) * pitch, (lane + 2) * LANE_PX - 3);
  });
  context.globalAlpha = 0.3;
  fill(color, selection[0], 0, height, selection[1] - selection[0] + 1);
}
