// Drawing on a player's canvases. Boxes are [x0, y0, x1, y1] in 0..1 of the frame.

export const ALARM_COLOUR = "#ff4d26";
export const GUIDE_COLOUR = "#ffd84d";
const BOX_MARGIN_PX = 4;

/** The canvas's context, cleared, in CSS pixels at the screen's own sharpness. */
export function clear(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

/** Shows at least `subject` of a picture's `layers`, as large as fits, under `marks`. Returns where the picture went. */
export function drawPicture(canvas, layers, subject, marks) {
  const { context, width, height } = clear(canvas);
  const [picture] = layers;
  if (!picture) return null;
  const [x0, y0, x1, y1] = subject;
  const scale = Math.min(width / ((x1 - x0) * picture.width), height / ((y1 - y0) * picture.height));
  const [across, down] = [picture.width * scale, picture.height * scale];
  const [left, top] = [offset(width, across, (x0 + x1) / 2), offset(height, down, (y0 + y1) / 2)];
  // Between these sizes the quick filter looks the same, and is several times as fast without a GPU.
  context.imageSmoothingQuality = scale * devicePixelRatio >= 0.45 && scale <= 1 ? "low" : "high";
  for (const layer of layers) context.drawImage(layer, left, top, across, down);
  for (const mark of marks) drawMark(context, mark, ([x, y]) => [left + x * across, top + y * down]);
  return { left, top, across, down };
}

/** A `box`, a pointer `under` a spot, or `points`: one is a ring, and more are a line. None hides what it marks. */
function drawMark(context, { box, under, points, closed, dashed, handles, colour, label }, place) {
  Object.assign(context, { lineWidth: 2, strokeStyle: colour, fillStyle: colour, font: "bold 15px system-ui" });
  context.setLineDash(dashed ? [6, 4] : []);
  if (handles) for (const [x, y] of points.map(place)) context.fillRect(x - 3, y - 3, 6, 6);
  context.beginPath();
  if (box) {
    const [[x0, y0], [x1, y1]] = [place(box), place(box.slice(2))];
    context.rect(x0 - BOX_MARGIN_PX, y0 - BOX_MARGIN_PX, x1 - x0 + 2 * BOX_MARGIN_PX, y1 - y0 + 2 * BOX_MARGIN_PX);
  } else if (under) {
    const [x, y] = place(under);
    for (const [dx, dy] of [[0, 7], [4, 16], [-4, 16]]) context.lineTo(x + dx, y + dy);
    context.fill();
    return;
  } else if (points.length === 1) {
    const [x, y] = place(points[0]);
    context.arc(x, y, 6, 0, 2 * Math.PI);
    context.fillText(label ?? "", x + 9, y - 7);
  } else {
    for (const point of points) context.lineTo(...place(point));
  }
  if (closed) {
    context.closePath();
    context.fillStyle = `${colour}30`;
    context.fill();
  }
  context.stroke();
}

/** Where a picture of `length` starts so that `centre` is in the middle, without showing beyond its edges. */
function offset(room, length, centre) {
  return length <= room ? (room - length) / 2 : Math.min(0, Math.max(room - length, room / 2 - centre * length));
}

/** A box round all of `boxes`, with some surroundings. */
export function surroundings(boxes) {
  const [x0, y0, x1, y1] = [Math.min, Math.min, Math.max, Math.max].map((pick, edge) => pick(...boxes.map((box) => box[edge])));
  const margin = Math.max(0.035, 0.25 * Math.max(x1 - x0, y1 - y0));
  return [Math.max(x0 - margin, 0), Math.max(y0 - margin, 0), Math.min(x1 + margin, 1), Math.min(y1 + margin, 1)];
}

/** A bar for each frame, as tall as its score. */
export function drawTimeline(canvas, bars) {
  const { context, width, height } = clear(canvas);
  const pitch = width / Math.max(bars.length - 1, 1);
  const thickness = Math.min(Math.max(pitch - 1, 1), 14);
  bars.forEach(({ score, isAlarm }, index) => {
    const tall = Math.max(score * height, 2);
    context.fillStyle = isAlarm ? ALARM_COLOUR : "#7d8a9b";
    context.fillRect(index * pitch - thickness / 2, height - tall, thickness, tall);
  });
}
