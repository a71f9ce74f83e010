// <frame-player src="frames API address" [latest="count"] [alarm="id"]>

import { Reel } from "./reel.js";
import { ALARM_COLOUR, WHOLE, drawPicture, drawTimeline, surroundings } from "./screen.js";
import { formatTime } from "./times.js";

const FRAME_MS = 220;
const LAST_FRAME_MS = 1400;
const LEAD_IN_MS = 5 * 60_000;
const LOOP_FRAMES = 40;
const WEAKEST_SHOWN = 0.3;

class FramePlayer extends HTMLElement {
  #current = null;
  #timer = null;
  #showsBoxes = true;

  connectedCallback() {
    this.reel = new Reel(this.getAttribute("src"), Number(this.getAttribute("latest")));
    this.alarm = Number(this.getAttribute("alarm")) || null;
    this.slider = this.querySelector("input");
    this.slider.oninput = () => this.goTo(this.slider.valueAsNumber);
    this.onclick = (event) => this[event.target.closest("[data-do]")?.dataset.do]?.();
    this.resizing = new ResizeObserver(() => this.#draw());
    this.resizing.observe(this);
    this.update = () => this.#update().catch(() => {});
    document.addEventListener("refreshed", this.update);
    this.update();
  }

  disconnectedCallback() {
    document.removeEventListener("refreshed", this.update);
    this.resizing.disconnect();
    this.#pause();
  }

  get index() {
    return this.reel.frames.findIndex((frame) => frame.id === this.#current);
  }

  back() { this.goTo(this.index - 1); }
  forward() { this.goTo(this.index + 1); }

  goTo(index) {
    this.#pause();
    this.#show(index);
  }

  play() {
    if (this.#timer) return this.#pause();
    this.#press("play", true);
    this.#schedule();
  }

  boxes() {
    this.#showsBoxes = !this.#showsBoxes;
    this.#press("boxes", this.#showsBoxes);
    this.#draw();
  }

  async #update() {
    await this.reel.update();
    if (!this.isConnected) return;
    const { frames } = this.reel;
    const followsNewest = !this.#timer && this.slider.value === this.slider.max;
    this.slider.max = Math.max(frames.length - 1, 0);
    if (this.#current !== null) return this.#show(followsNewest ? frames.length - 1 : this.index);
    const seen = frames.findLastIndex((frame) => this.#own(frame).length);
    this.#show(seen >= 0 ? seen : this.reel.latest ? frames.length - 1 : 0);
    if (!this.reel.latest && frames.length) this.play();
  }

  #own(frame) {
    return frame.detections.filter((found) => this.alarm && found.alarm === this.alarm);
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#timer = null;
    this.#press("play", false);
  }

  /** An alarm loops from a little before its first detection, skipping frames if there are many. */
  #schedule() {
    const { frames } = this.reel;
    const last = frames.length - 1;
    const first = frames.find((frame) => this.#own(frame).length);
    const start = first ? frames.findIndex((frame) => frame.time >= first.time - LEAD_IN_MS) : 0;
    const stride = first ? Math.ceil((last - start + 1) / LOOP_FRAMES) : 1;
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

  async #draw() {
    const { frames } = this.reel;
    const frame = frames[this.index];
    const picture = frame && (await this.reel.picture(frame));
    if ((frame?.id ?? null) !== this.#current) return;
    const marks = this.#showsBoxes && frame ? this.#marks(frame) : [];
    const sightings = frames.flatMap((one) => this.#own(one)).filter((found) => found.score >= WEAKEST_SHOWN);
    drawPicture(this.querySelector(".whole"), picture, WHOLE, marks);
    drawPicture(this.querySelector(".close-up canvas"), picture, surroundings(sightings.map(({ box }) => box)), marks);
    const bars = frames.map((one) => ({ score: one.score ?? 0, isAlarm: one.detections.some((found) => found.alarm) }));
    drawTimeline(this.querySelector(".timeline canvas"), bars);
    this.querySelector(".no-picture").hidden = Boolean(picture);
    const time = frame ? formatTime(frame.time) : "";
    this.querySelector(".position").textContent = time;
    this.slider.setAttribute("aria-valuetext", time);
    this.dataset.frame = frame?.id ?? "";
  }

  #marks(frame) {
    return frame.detections
      .filter((found) => found.score >= WEAKEST_SHOWN)
      .map(({ box, alarm }) => ({ box, colour: alarm && (!this.alarm || alarm === this.alarm) ? ALARM_COLOUR : "#ffd84d" }));
  }

  #press(action, pressed) {
    this.querySelector(`[data-do="${action}"]`).setAttribute("aria-pressed", pressed);
  }
}

customElements.define("frame-player", FramePlayer);
