// Which part of the picture a canvas shows: zoomed by wheel or buttons, moved by dragging, and clicked to mark a spot.

const MOST_ZOOM = 24;
const DRAG_FROM_PX = 4;
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewport {
  zoom = 1;
  centre = [0.5, 0.5];
  /** The keyboard's pointer, once an arrow key has been pressed. */
  aim = null;
  /** Where the picture was last drawn, in the canvas's CSS pixels. */
  placing = null;
  /** Takes a drag's first point and event. It may answer with `{move(point), end(isKept)}` to have the drag itself. */
  grab = () => null;

  constructor(canvas, { redraw, isPicking, pick }) {
    this.redraw = redraw;
    let drag = null;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-Math.sign(event.deltaY) / 4), this.#pointAt(event));
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      drag = this.placing && { x: event.clientX, y: event.clientY, centre: this.centre, moved: false, tool: this.grab(this.#pointAt(event), event) };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!drag) return;
      const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
      drag.moved ||= Math.hypot(dx, dy) > DRAG_FROM_PX;
      if (drag.moved && drag.tool) drag.tool.move(this.#pointAt(event));
      else if (drag.moved) this.#look([drag.centre[0] - dx / this.placing.across, drag.centre[1] - dy / this.placing.down]);
    };
    canvas.onpointercancel = () => {
      drag?.tool?.end(false);
      drag = null;
    };
    canvas.onpointerup = (event) => {
      const point = drag && !drag.moved && this.#pointAt(event);
      drag?.tool?.end(true);
      drag = null;
      if (point && isPicking() && point.every((part) => part >= 0 && part <= 1)) pick(point);
    };
    canvas.onkeydown = (event) => {
      const arrow = ARROWS[event.key];
      if (!isPicking() || !(arrow || event.key === "Enter")) return;
      event.preventDefault();
      this.aim ??= this.centre;
      if (!arrow) return pick(this.aim);
      const step = (event.shiftKey ? 0.05 : 0.005) / this.zoom;
      this.#look((this.aim = this.aim.map((part, axis) => clamp(part + arrow[axis] * step, 0, 1))));
    };
  }

  get box() {
    const [[x, y], half] = [this.centre, 0.5 / this.zoom];
    return [x - half, y - half, x + half, y + half];
  }

  /** The point `fixed` of the picture stays where it is on the screen. */
  zoomBy(factor, fixed = this.centre) {
    const before = this.zoom;
    this.zoom = clamp(before * factor, 1, MOST_ZOOM);
    this.#look(this.centre.map((part, axis) => fixed[axis] + ((part - fixed[axis]) * before) / this.zoom));
  }

  zoomTo(factor, point) {
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.#look(point);
  }

  #look(centre) {
    this.centre = centre.map((part) => clamp(part, 0.5 / this.zoom, 1 - 0.5 / this.zoom));
    this.redraw();
  }

  #pointAt({ offsetX, offsetY }) {
    const { left, top, across, down } = this.placing ?? {};
    return this.placing ? [(offsetX - left) / across, (offsetY - top) / down] : this.centre;
  }
}
