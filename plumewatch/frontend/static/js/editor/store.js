// The sheet being edited, with undo. Every change is saved at once, and never over someone else's.

import { csrfHeader, describe, say } from "../forms.js";

const RETRY_MS = 3000;

export async function call(address, method = "GET", body = undefined) {
  const headers = { ...csrfHeader(), "Content-Type": "application/json" };
  const response = await fetch(address, { method, headers, body: body && JSON.stringify(body), cache: "no-store" });
  if (response.status >= 500) throw new Error(`The server answered ${response.status}`);
  const answer = await response.json();
  return { status: response.status, answer, fault: !response.ok && describe(null, answer) };
}

export class Store {
  sheet = null;
  /** What the server makes of each frame, by its id. */
  frames = new Map();
  revision = 0;
  edits = 0;
  #saved = null;
  #done = [];
  #undone = [];
  #isBusy = false;
  #inConflict = false;

  /** `report` takes a state of saving and a detail, and is also the cue to draw again. */
  constructor(address, report) {
    Object.assign(this, { address, report });
  }

  get isUnsaved() {
    return this.sheet !== this.#saved;
  }

  /** `force` drops unsaved changes. */
  async load(force = false) {
    const { answer, fault } = await call(this.address);
    if (fault || (!force && (this.isUnsaved || this.#isBusy || answer.revision < this.revision))) return;
    const isTheirs = this.sheet && answer.revision !== this.revision;
    // Undo must not bring back a sheet from before their work.
    if (isTheirs || force) [this.#done, this.#undone] = [[], []];
    this.#inConflict = false;
    this.edits += Boolean(isTheirs);
    this.#take(answer);
    this.report(isTheirs ? "theirs" : "saved", answer.changed_by);
  }

  change(sheet) {
    this.#done.push(this.sheet);
    this.#undone = [];
    this.#set(sheet);
  }

  undo() {
    if (!this.#done.length) return;
    this.#undone.push(this.sheet);
    this.#set(this.#done.pop());
  }

  redo() {
    if (!this.#undone.length) return;
    this.#done.push(this.sheet);
    this.#set(this.#undone.pop());
  }

  /** Only as far as the change that was reported: a later one is a conflict again. */
  overwrite() {
    [this.revision, this.#inConflict] = [this.#inConflict.revision, false];
    this.#save();
  }

  #set(sheet) {
    this.sheet = sheet;
    this.edits += 1;
    this.#save();
  }

  #take({ sheet, revision, frames }, isCurrent = true) {
    this.revision = revision;
    this.frames = new Map(frames.map((frame) => [frame.id, frame]));
    this.#saved = sheet;
    if (isCurrent) this.sheet = sheet;
  }

  async #save() {
    if (this.#inConflict) return this.report("conflict", this.#inConflict.fault);
    this.report(this.isUnsaved || this.#isBusy ? "saving" : "saved");
    if (this.#isBusy || !this.isUnsaved) return;
    this.#isBusy = true;
    const sent = this.sheet;
    try {
      const { status, answer, fault } = await call(this.address, "PUT", { revision: this.revision, sheet: sent });
      if (status === 409) this.#inConflict = { fault, revision: (await call(this.address)).answer.revision };
      else if (status === 400) {
        say(fault);
        this.sheet = this.#saved;
      } else if (fault) throw new Error(fault);
      else this.#take(answer, this.sheet === sent);
      setTimeout(() => this.#save());
    } catch {
      this.report("unreachable");
      setTimeout(() => this.#save(), RETRY_MS);
    }
    this.#isBusy = false;
  }
}
