// The sheet being edited, with undo. Every change is saved at once, and merged with whatever others have saved.

import { csrfHeader, describe, say } from "../forms.js";

const RETRY_MS = 3000;

const framesById = ({ frames }) => new Map(frames.map((frame) => [frame.id, frame]));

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
  /** The last sheet whose every change the server has. What differs from it is this editor's unsaved work. */
  #base = null;
  /** The server's sheet has others' work that this one lacks, so a save must be a merge. */
  #isBehind = false;
  #done = [];
  #undone = [];
  #lastKind = null;
  #isSaving = false;
  #working = 0;
  #conflict = null;
  #keep = undefined;
  #status = ["saved"];

  /** `report` takes a state of saving and a detail, and is the cue to draw again. `replaced` takes two sheets. */
  constructor(address, { report, replaced }) {
    Object.assign(this, { address, report, replaced });
  }

  get isUnsaved() {
    return this.sheet !== this.#base;
  }

  async load() {
    const { answer, fault } = await call(this.address);
    if (fault || this.isUnsaved || this.#isSaving || answer.revision < this.revision) return;
    const isTheirs = this.sheet && answer.revision !== this.revision;
    this.#take(answer, isTheirs);
    this.#tell(...(isTheirs ? ["theirs", answer.changed_by] : this.#status));
  }

  /** Changes of one `kind` in a row, such as the letters of a name, are undone together. */
  change(sheet, kind = null) {
    if (!kind || kind !== this.#lastKind) this.#done.push(this.sheet);
    this.#undone = [];
    this.#set(sheet, kind);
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

  /** Says whose change stands where two clash. Only for the one that was reported: a later one is a conflict again. */
  settle(keep) {
    [this.revision, this.#keep, this.#conflict] = [this.#conflict.revision, keep, null];
    this.#save();
  }

  /** Shows that something is under way, so that "Saved" is not taken for its end. */
  async during(promise) {
    this.#working += 1;
    this.#tell(...this.#status);
    return promise.finally(() => {
      this.#working -= 1;
      this.#tell(...this.#status);
    });
  }

  #tell(status, detail) {
    this.#status = [status, detail];
    this.report(this.#working && !["conflict", "unreachable"].includes(status) ? "working" : status, detail);
  }

  #set(sheet, kind = null) {
    [this.sheet, this.#lastKind] = [sheet, kind];
    this.#save();
  }

  #take({ sheet, revision, frames }, hasTheirs) {
    // Undo must not bring back a sheet from before their work.
    if (hasTheirs) [this.#done, this.#undone, this.#lastKind] = [[], [], null];
    if (this.sheet) this.replaced(this.sheet, sheet);
    [this.sheet, this.#base, this.revision, this.#isBehind, this.#conflict] = [sheet, sheet, revision, false, null];
    this.frames = framesById({ frames });
  }

  async #save(whenDone = "saved") {
    if (this.#conflict) return this.#tell("conflict", this.#conflict.fault);
    const isDue = this.isUnsaved || this.#isBehind;
    this.#tell(isDue || this.#isSaving ? "saving" : whenDone);
    if (this.#isSaving || !isDue) return;
    this.#isSaving = true;
    const isMerge = this.#isBehind;
    try {
      await this.#send(this.sheet, isMerge);
      setTimeout(() => this.#save(isMerge ? "merged" : "saved"));
    } catch {
      this.#tell("unreachable");
      setTimeout(() => this.#save(), RETRY_MS);
    }
    this.#isSaving = false;
  }

  async #send(sheet, isMerge) {
    const merging = isMerge ? { base: this.#base, keep: this.#keep } : {};
    const { status, answer, fault } = await call(this.address, "PUT", { revision: this.revision, sheet, ...merging });
    this.#keep = undefined;
    if (status === 409) {
      this.#isBehind = true;
      if (isMerge) this.#conflict = { fault, revision: (await call(this.address)).answer.revision };
    } else if (status === 400) {
      say(fault);
      this.#take((await call(this.address)).answer, isMerge);
    } else if (fault) throw new Error(fault);
    else if (this.sheet === sheet) this.#take(answer, isMerge);
    else {
      // It was edited again on the way, and those edits are the next save.
      [this.#base, this.revision] = [sheet, answer.revision];
      if (!isMerge) this.frames = framesById(answer);
    }
  }
}
