// Other ways to look at a frame. Each returns a canvas to draw in place of, or over, its picture.

const WIDEST_COMPARED = 1600;
const CHANGE_GAIN = 5;

function pixelsOf(image, width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.drawImage(image, 0, 0, width, height);
  return { context, pixels: context.getImageData(0, 0, width, height) };
}

/** Lighter where the frame has become lighter, darker where darker, and grey where only the exposure changed. */
export function changeBetween(before, after) {
  const width = Math.min(after.width, WIDEST_COMPARED);
  const height = Math.round((after.height * width) / after.width);
  const old = pixelsOf(before, width, height).pixels.data;
  const { context, pixels } = pixelsOf(after, width, height);
  const { data } = pixels;
  const light = (values, at) => (values[at] + values[at + 1] + values[at + 2]) / 3;

  const ratios = [];
  for (let at = 0; at < data.length; at += 4 * 257) ratios.push((light(data, at) + 4) / (light(old, at) + 4));
  const exposure = ratios.sort((a, b) => a - b)[ratios.length >> 1];
  for (let at = 0; at < data.length; at += 4) {
    // A trace of the scene stays, to find one's way by.
    const scene = (light(data, at) - 128) / 5;
    data[at] = data[at + 1] = data[at + 2] = 100 + scene + CHANGE_GAIN * (light(data, at) - exposure * light(old, at));
  }
  context.putImageData(pixels, 0, 0);
  return context.canvas;
}

/** The model's grey grid as a glow, from clear through yellow to red. */
export function glowOf(grid) {
  const { context, pixels } = pixelsOf(grid, grid.width, grid.height);
  for (let at = 0; at < pixels.data.length; at += 4) {
    const heat = pixels.data[at];
    pixels.data.set([255, 230 - 0.8 * heat, 0, Math.min(2 * heat, 170)], at);
  }
  context.putImageData(pixels, 0, 0);
  return context.canvas;
}
