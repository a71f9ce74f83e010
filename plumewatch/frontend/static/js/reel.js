// The frames that a player shows, and their pictures.

const PICTURES_KEPT = 80;

export async function getJson(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`The server answered ${response.status}`);
  return response.json();
}

export class Reel {
  /** In capture order. */
  frames = [];
  #byId = new Map();
  #pictures = new Map();

  /** With `latest`, only that many of the last frames to arrive. */
  constructor(address, latest) {
    this.address = address;
    this.latest = latest;
  }

  /** Fetches, newest first, until it meets frames that it already has in their final state. */
  async update() {
    const pending = this.frames.filter((frame) => frame.status === "pending").map((frame) => frame.id);
    const settled = Math.min(...pending, Math.max(0, ...this.#byId.keys()) + 1);
    let next = `${this.address}&page_size=${this.latest || (this.frames.length ? 20 : 1000)}`;
    while (next) {
      const page = await getJson(next);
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

  /** Resolves to null if the image cannot be had. */
  load(address) {
    let picture = this.#pictures.get(address);
    this.#pictures.delete(address);
    picture ??= new Promise((resolve) => {
      const image = new Image();
      image.onload = () => resolve(image);
      image.onerror = () => {
        this.#pictures.delete(address);
        resolve(null);
      };
      image.src = address;
    });
    this.#pictures.set(address, picture);
    if (this.#pictures.size > PICTURES_KEPT) this.#pictures.delete(this.#pictures.keys().next().value);
    return picture;
  }
}
