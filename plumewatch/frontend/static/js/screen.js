// Drawing on a player's canvases. Boxes are [x0, y0, x1, y1] in 0..1 of the frame.

export const WHOLE = [0, 0, 1, 1];
export const ALARM_COLOUR = "#ff4d26";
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

/** Shows at least `subject` of the picture, as large as fits, with `marks` ({box, colour}) over it. */
export function drawPicture(canvas, picture, subject, marks) {
  const { context, width, height } = clear(canvas);
  if (!picture) return;
  const [x0, y0, x1, y1] = subject;
  const scale = Math.min(width / ((x1 - x0) * picture.width), height / ((y1 - y0) * picture.height));
  const [across, down] = [picture.width * scale, picture.height * scale];
  const [left, top] = [offset(width, across, (x0 + x1) / 2), offset(height, down, (y0 + y1) / 2)];
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, left, top, across, down);
  context.lineWidth = 2;
  for (const { box, colour } of marks) {
    context.strokeStyle = colour;
    // Outside the box, so that the line hides none of a faint plume.
    context.strokeRect(
      left + box[0] * across - BOX_MARGIN_PX,
      top + box[1] * down - BOX_MARGIN_PX,
      (box[2] - box[0]) * across + 2 * BOX_MARGIN_PX,
      (box[3] - box[1]) * down + 2 * BOX_MARGIN_PX,
    );
  }
}

/** Where a picture of `length` starts so that `centre` is in the middle, without showing beyond its edges. */
function offset(room, length, centre) {
  return length <= room ? (room - length) / 2 : Math.min(0, Math.max(room - length, room / 2 - centre * length));
}

/** A box round all of `boxes`, with some surroundings. */
export function surroundings(boxes) {
  if (!boxes.length) return WHOLE;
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
