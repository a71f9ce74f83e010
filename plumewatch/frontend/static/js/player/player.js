// <frame-player src="frames API address" [latest="count"] [alarm="id" first-seen="time"] [still] [picking]>

import { changeBetween, glowOf } from "./overlays.js";
import { Reel } from "./frames.js";
import { ALARM_COLOUR, GUIDE_COLOUR, drawPicture, drawTimeline, surroundings } from "./canvas.js";
import { naming, shownChange } from "../regions.js";
import { formatTime } from "../times.js";
import { Viewport } from "./viewport.js";

const FRAME_MS = 220;
const LAST_FRAME_MS = 1400;
const FLICKER_MS = 450;
const LEAD_IN_MS = 5 * 60_000;
const LOOP_FRAMES = 40;
const STEPS_AHEAD = [1, 2, 3, -1];
const PREPARES_AFTER_MS = 30;
const WEAKEST_SHOWN = 0.3;

class FramePlayer extends HTMLElement {
  static observedAttributes = ["picking"];
  #current = null;
  #timer = null;
  #flicker = null;
  #preparing = null;
  #lens = null;
  #showsBefore = false;
  #showsBoxes = true;
  #overlay = [];
  #draws = 0;
  #loaded = false;
  #changes = [];

  connectedCallback() {
    this.reel = new Reel(this.getAttribute("src"), Number(this.getAttribute("latest")));
    this.alarm = Number(this.getAttribute("alarm")) || null;
    this.firstSeen = Date.parse(this.getAttribute("first-seen"));
    this.canvas = this.querySelector(".whole");
    this.viewport = new Viewport(this.canvas, {
      redraw: () => this.#draw(),
      isPicking: () => this.hasAttribute("picking"),
      pick: ([x, y]) => this.dispatchEvent(new CustomEvent("pick", { bubbles: true, detail: { x, y, frame: this.#current } })),
    });
    this.slider = this.querySelector("input");
    this.slider.oninput = () => this.goTo(this.slider.valueAsNumber);
    this.onclick = ({ target }) => {
      const { do: action, lens } = target.closest("button")?.dataset ?? {};
      if (lens) this.#look(lens === this.#lens ? null : lens);
      else this[action]?.();
    };
    this.resizing = new ResizeObserver(() => this.#draw());
    this.resizing.observe(this);
    this.update = ({ detail: topics }) => (topics.has("pictures") || topics.has("clock") ? this.#update(shownChange) : this.#draw()).catch(() => {});
    document.addEventListener("refreshed", this.update);
    this.loaded = this.#update().catch(() => {});
  }

  disconnectedCallback() {
    document.removeEventListener("refreshed", this.update);
    this.resizing.disconnect();
    this.#pause();
    clearInterval(this.#flicker);
  }

  attributeChangedCallback() {
    this.querySelector(".whole").tabIndex = this.hasAttribute("picking") ? 0 : -1;
    this.#pause();
  }

  /** Shapes ({points, closed, colour, label}) to draw over the picture, or a function that gives them for a frame. */
  set overlay(shapes) {
    this.#overlay = shapes;
    this.#draw();
  }

  get index() {
    return this.reel.frames.findIndex((frame) => frame.id === this.#current);
  }

  focus() { this.canvas.focus(); }
  back() { this.goTo(this.index - 1); }
  forward() { this.goTo(this.index + 1); }
  zoomIn() { this.viewport.zoomTo(1.6, (this.viewport.zoom === 1 && this.#source()) || this.viewport.centre); }
  zoomOut() { this.viewport.zoomBy(1 / 1.6); }
  zoomWhole() { this.viewport.zoomBy(0); }

  goTo(index) {
    const onward = Math.sign(index - this.index) || 1;
    this.#pause();
    this.#show(index);
    // Once this one is on screen, the next ones are made ready.
    clearTimeout(this.#preparing);
    this.#preparing = setTimeout(() => {
      const [next, ...others] = STEPS_AHEAD.map((step) => this.reel.frames[this.index + onward * step]);
      if (next) this.#layers(next);
      for (const frame of others) if (frame) this.reel.picture(frame);
    }, PREPARES_AFTER_MS);
  }

  play() {
    if (this.#timer) return this.#pause();
    if (this.#flicker) this.#look(null);
    this.#press('[data-do="play"]', true);
    this.#schedule();
  }

  boxes() {
    this.#showsBoxes = !this.#showsBoxes;
    this.#press('[data-do="boxes"]', this.#showsBoxes);
    this.#draw();
  }

  #look(lens) {
    for (const button of this.querySelectorAll("[data-lens]")) button.ariaPressed = button.dataset.lens === lens;
    clearInterval(this.#flicker);
    [this.#lens, this.#flicker, this.#showsBefore] = [lens, null, false];
    if (lens === "flicker") {
      if (this.#timer) this.goTo(this.#latestSighting());
      this.#flicker = setInterval(() => {
        this.#showsBefore = !this.#showsBefore;
        this.#draw();
      }, FLICKER_MS);
    }
    this.#draw();
  }

  async #update(change) {
    await this.reel.update(naming(change));
    if (!this.isConnected) return;
    this.#loaded = true;
    const { frames, latest } = this.reel;
    const followsNewest = !this.#timer && !this.hasAttribute("still") && this.slider.value === this.slider.max;
    this.slider.max = Math.max(frames.length - 1, 0);
    if (this.#current !== null) return this.#show(followsNewest ? frames.length - 1 : this.index);
    this.#show(this.alarm || latest || this.hasAttribute("still") ? this.#latestSighting() : 0);
    if (!latest && frames.length && !this.hasAttribute("still")) this.play();
  }

  #latestSighting() {
    const seen = this.reel.frames.findLastIndex((frame) => this.#own(frame).length);
    return seen < 0 ? this.reel.frames.length - 1 : seen;
  }

  #own(frame) {
    return frame.detections.filter((found) => this.alarm && found.alarm === this.alarm && found.score >= WEAKEST_SHOWN);
  }

  #source() {
    return this.alarm && document.querySelector("[data-source]")?.dataset.source.split(",").map(Number);
  }

  /** What a frame is compared with: one from before the alarm's first sign, or else from a few minutes earlier. */
  #before(frame) {
    const until = Math.min(frame.time - (this.alarm ? 60_000 : LEAD_IN_MS), this.firstSeen - 90_000 || Infinity);
    return this.reel.frames.findLast((one) => one.time <= until) ?? this.reel.frames[0];
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.#press('[data-do="play"]', false);
  }

  /** An alarm loops from a little before its first sign, skipping frames if there are many. */
  #schedule() {
    const { frames } = this.reel;
    const last = frames.length - 1;
    const start = this.alarm ? Math.max(frames.findLastIndex((frame) => frame.time <= this.firstSeen - LEAD_IN_MS), 0) : 0;
    const stride = this.alarm ? Math.ceil((last - start + 1) / LOOP_FRAMES) : 1;
    const next = this.index >= last ? start : Math.min(this.index + stride, last);
    const loading = frames[next] && this.reel.picture(frames[next]);
    const timer = (this.#timer = setTimeout(async () => {
      await loading;
      if (this.#timer !== timer) return;
      this.#show(next);
      this.#schedule();
    }, this.index >= last ? LAST_FRAME_MS : FRAME_MS));
  }

  #show(index) {
    const { frames } = this.reel;
    const position = Math.min(Math.max(index, 0), frames.length - 1);
    this.#current = frames[position]?.id ?? null;
    this.slider.value = position;
    this.#draw();
  }

  async #layers(frame) {
    const picture = await this.reel.picture(frame);
    if (!picture) return [];
    if (this.#lens === "heat" && frame.heat) {
      const grid = await this.reel.load(frame.heat);
      return grid ? [picture, glowOf(grid, picture)] : [picture];
    }
    const before = this.#lens === "change" && (await this.reel.picture(this.#before(frame)));
    if (!before) return [picture];
    const known = this.#changes.find((one) => one.picture === picture && one.before === before);
    if (!known) this.#changes = [{ picture, before, change: changeBetween(before, picture) }, ...this.#changes.slice(0, 2)];
    return [(known ?? this.#changes[0]).change];
  }

  async #draw() {
    const draw = ++this.#draws;
    const { frames } = this.reel;
    const frame = frames[this.index] && this.#showsBefore ? this.#before(frames[this.index]) : frames[this.index];
    const layers = frame ? await this.#layers(frame) : [];
    if (draw !== this.#draws) return;

    const source = this.#source();
    const overlay = Array.isArray(this.#overlay) ? this.#overlay : this.#overlay(frame ?? {});
    const marks = [...(this.#showsBoxes && frame && !this.#flicker ? this.#marks(frame, source) : []), ...overlay];
    const aim = this.hasAttribute("picking") && this.viewport.aim ? [{ points: [this.viewport.aim], colour: "#fff" }] : [];
    this.viewport.placing = drawPicture(this.canvas, layers, this.viewport.box, [...marks, ...aim]);
    if (source) {
      const boxes = [[...source, ...source], ...frames.flatMap((one) => this.#own(one)).map(({ box }) => box)];
      drawPicture(document.querySelector("#close-up"), layers, surroundings(boxes), marks);
    }
    const bars = frames.map((one) => ({ score: one.score ?? 0, isAlarm: one.detections.some((found) => found.alarm) }));
    drawTimeline(this.querySelector(".timeline canvas"), bars);

    this.querySelector(".no-picture").hidden = layers.length > 0 || !this.#loaded;
    this.querySelector(".before").hidden = !this.#showsBefore;
    this.querySelector(".position").textContent = this.slider.ariaValueText = frame ? formatTime(frame.time, "brief") : "";
    this.toggleAttribute("zoomed", this.viewport.zoom > 1);
    this.dataset.frame = frame?.id ?? "";
    this.dispatchEvent(new Event("drawn"));
  }

  #marks(frame, source) {
    const boxes = frame.detections
      .filter((found) => found.score >= WEAKEST_SHOWN)
      .map(({ box, alarm }) => ({ box, colour: alarm && (!this.alarm || alarm === this.alarm) ? ALARM_COLOUR : GUIDE_COLOUR }));
    return source ? [...boxes, { under: source, colour: ALARM_COLOUR }] : boxes;
  }

  #press(selector, pressed) {
    this.querySelector(selector).ariaPressed = pressed;
  }
}

customElements.define("frame-player", FramePlayer);
