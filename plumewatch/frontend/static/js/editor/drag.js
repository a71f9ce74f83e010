// What a drag on the picture does to a shape. Each function gives the outline for the pointer's present place.

import { bounds, pointsOf } from "./sheet.js";

const REACH_PX = 10;

export const clamp = (value) => Math.min(Math.max(value, 0), 1);

/** The points that can be dragged. */
export function handlesOf(outline) {
  const [x0, y0, x1, y1] = outline;
  return outline.length > 4 ? pointsOf(outline) : [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
}

export function moved(outline, dx, dy) {
  const [x0, y0, x1, y1] = bounds(outline);
  const shift = [Math.min(Math.max(dx, -x0), 1 - x1), Math.min(Math.max(dy, -y0), 1 - y1)];
  return outline.map((part, index) => part + shift[index % 2]);
}

export function stretched(outline, dx, dy) {
  const box = bounds(outline);
  return outline.map((part, index) => {
    const [low, high] = [box[index % 2], box[(index % 2) + 2]];
    return clamp(low + ((part - low) * Math.max(high - low + (index % 2 ? dy : dx), 0.002)) / (high - low));
  });
}

function holds(outline, [x, y]) {
  const [x0, y0, x1, y1] = bounds(outline);
  return x0 <= x && x <= x1 && y0 <= y && y <= y1;
}

/** For a drag that starts on a corner, on a side or inside. Null anywhere else. */
export function reshaper(outline, start, { across, down }) {
  const isNear = ([x, y]) => Math.hypot((x - start[0]) * across, (y - start[1]) * down) <= REACH_PX;
  const handles = handlesOf(outline);
  const corner = handles.findIndex(isNear);
  const side = handles.findIndex((point, index) => isNear(point.map((part, axis) => (part + handles[(index + 1) % handles.length][axis]) / 2)));
  if (outline.length > 4 && corner >= 0) return (point) => handles.with(corner, point).flat();
  if (outline.length > 4 && side >= 0) return (point) => handles.toSpliced(side + 1, 0, point).flat();
  if (corner >= 0) return (point) => bounds([...handles[(corner + 2) % 4], ...point]);
  if (side >= 0) return (point) => bounds(outline.with((side + 1) % 4, point[(side + 1) % 2]));
  return holds(outline, start) ? ([x, y]) => moved(outline, x - start[0], y - start[1]) : null;
}
