// Other ways to look at a frame. Each returns a canvas to draw in place of, or over, its picture.

const WIDEST_COMPARED = 1920;
const CHANGE_GAIN = 5;
const SCENE_TRACE = 0.2;
const MOST_RULED_CELLS = 16;
const CELL_PX = 192;
const FIRING_FROM = 90;
const OPAQUE = 0xff << 24;

function pixelsOf(image, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0, width, height);
  return { context, pixels: context.getImageData(0, 0, width, height) };
}

const greys = new WeakMap();

/** Each pixel's red, green and blue together. Kept, since a frame is soon compared again as the earlier one. */
function greyOf(image, width, height) {
  if (greys.get(image)?.length !== width * height) {
    const { data } = pixelsOf(image, width, height).pixels;
    const grey = new Uint16Array(width * height);
    for (let at = 0; at < grey.length; at++) grey[at] = data[4 * at] + data[4 * at + 1] + data[4 * at + 2];
    greys.set(image, grey);
  }
  return greys.get(image);
}

/** Lighter where the frame has become lighter, darker where darker, and grey where only the exposure changed. */
export function changeBetween(before, after) {
  const width = Math.min(after.width, WIDEST_COMPARED);
  const height = Math.round((after.height * width) / after.width);
  const [old, now] = [greyOf(before, width, height), greyOf(after, width, height)];
  const ratios = [];
  for (let at = 0; at < now.length; at += 257) ratios.push((now[at] + 12) / (old[at] + 12));
  const exposure = ratios.sort((a, b) => a - b)[ratios.length >> 1];

  const shown = new ImageData(width, height);
  const words = new Uint32Array(shown.data.buffer);
  // A trace of the scene stays, to find one's way by.
  const [ofNow, ofOld, base] = [(CHANGE_GAIN + SCENE_TRACE) / 3, (CHANGE_GAIN * exposure) / 3, 100 - 128 * SCENE_TRACE];
  for (let at = 0; at < now.length; at++) {
    const level = Math.min(Math.max((base + ofNow * now[at] - ofOld * old[at]) | 0, 0), 255);
    words[at] = OPAQUE | (level * 0x010101);
  }
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(shown, 0, 0);
  return canvas;
}

/** A coarse grid ruled over the picture, with the score in each cell that fires. The plume must show through. */
function ruled(cells, picture) {
  const [across, down] = [CELL_PX, Math.round((CELL_PX * picture.height) / picture.width)];
  const context = new OffscreenCanvas(across * cells.width, down * cells.height).getContext("2d");
  context.font = "bold 24px system-ui";
  for (let at = 0; at < cells.width * cells.height; at++) {
    const [x, y, heat] = [across * (at % cells.width), down * Math.floor(at / cells.width), cells.data[4 * at]];
    Object.assign(context, { strokeStyle: "#fff5", lineWidth: 1 }).strokeRect(x, y, across, down);
    if (heat < FIRING_FROM) continue;
    const colour = `255 ${230 - 0.8 * heat} 0`;
    Object.assign(context, { fillStyle: `rgb(${colour} / 20%)` }).fillRect(x, y, across, down);
    Object.assign(context, { strokeStyle: `rgb(${colour})`, lineWidth: 4 }).strokeRect(x + 2, y + 2, across - 4, down - 4);
    const score = (heat / 255).toFixed(2);
    Object.assign(context, { strokeStyle: "#000" }).strokeText(score, x + 10, y + 30);
    Object.assign(context, { fillStyle: "#fff" }).fillText(score, x + 10, y + 30);
  }
  return context.canvas;
}

/** The model's grey grid over its picture: a fine one as a glow, from clear through yellow to red. */
export function glowOf(grid, picture) {
  const { context, pixels } = pixelsOf(grid, grid.width, grid.height);
  if (grid.width <= MOST_RULED_CELLS) return ruled(pixels, picture);
  for (let at = 0; at < pixels.data.length; at += 4) {
    const heat = pixels.data[at];
    pixels.data.set([255, 230 - 0.8 * heat, 0, Math.min(2 * heat, 170)], at);
  }
  context.putImageData(pixels, 0, 0);
  return context.canvas;
}
