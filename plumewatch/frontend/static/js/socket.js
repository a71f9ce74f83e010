// The live socket. `data-link` on the root says whether this screen can be trusted.

import { refresh } from "./regions.js";

const SILENCE_MS = 13_000;
const RETRY_MS = 1500;

const state = { socket: null, page: true };

function report(part, works) {
  state[part] = works;
  document.documentElement.dataset.link = state.socket && state.page ? "live" : "lost";
}

/** Hands each heartbeat to `hear`. The first says that everything has changed, so whatever a dropped link missed is caught up. */
export function listen(hear) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/changes/`);
  let watchdog = setTimeout(giveUp, SILENCE_MS);

  function giveUp() {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    report("socket", false);
    setTimeout(() => {
      // The page itself finds out whether we were signed out.
      refresh().catch(() => {});
      listen(hear);
    }, RETRY_MS);
  }

  socket.onclose = giveUp;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS);
    report("socket", true);
    hear(JSON.parse(data)).then(() => report("page", true), () => report("page", false));
  };
}
