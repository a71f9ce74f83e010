// The frames that a player shows, and their pictures.

const FILES_KEPT = 80;
const DECODED_KEPT = 14;

async function getOk(address, headers) {
  const response = await fetch(address, { headers });
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  return response;
}

export const getJson = async (address, headers) => (await getOk(address, headers)).json();

export class Reel {
  /** In capture order. */
  frames = [];
  #byId = new Map();
  #files = new Map();
  #decoded = new Map();

  /** With `latest`, only that many of the last frames to arrive. */
  constructor(address, latest) {
    this.address = address;
    this.latest = latest;
  }

  /** Fetches, newest first, until it meets frames that it already has in their final state. */
  async update(headers) {
    const pending = this.frames.filter((frame) => frame.status === "pending").map((frame) => frame.id);
    const settled = Math.min(...pending, Math.max(0, ...this.#byId.keys()) + 1);
    let next = `${this.address}&page_size=${this.latest || (this.frames.length ? 20 : 1000)}`;
    while (next) {
      const page = await getJson(next, headers);
      for (const frame of page.results) this.#byId.set(frame.id, { ...frame, time: new Date(frame.captured_at) });
      // Relative, since behind a proxy the server may not know its own scheme.
      next = page.next && !this.latest && page.results.at(-1).id > settled && page.next.replace(/^\w+:\/\/[^/]+/, "");
    }
    const arrived = [...this.#byId.values()].sort((a, b) => a.id - b.id).slice(-this.latest || 0);
    this.#byId = new Map(arrived.map((frame) => [frame.id, frame]));
    this.frames = arrived.sort((a, b) => a.time - b.time);
  }

  picture(frame) {
    return this.load(`${frame.image}?size=large`);
  }

  /** Decoded off the main thread, so that drawing it takes no time. Resolves to null if it cannot be had. */
  load(address) {
    return recall(this.#decoded, address, DECODED_KEPT, async () => {
      const file = await recall(this.#files, address, FILES_KEPT, async () => (await getOk(address)).blob());
      return file && createImageBitmap(file);
    });
  }
}

/** From `kept`, or else made and kept there, in place of the longest unused. A failure gives null, and is not kept. */
function recall(kept, key, most, make) {
  const value = kept.get(key) ?? make().catch(() => null).then((made) => made ?? (kept.delete(key), null));
  kept.delete(key);
  kept.set(key, value);
  if (kept.size > most) kept.delete(kept.keys().next().value);
  return value;
}
