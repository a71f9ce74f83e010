// The live socket. `data-link` on the root says whether this screen can be trusted.

const SILENCE_MS = 13_000;
const RETRY_MS = 1500;

const state = { socket: null, page: true };

function report(part, works) {
  state[part] = works;
  document.documentElement.dataset.link = state.socket && state.page ? "live" : "lost";
}

/** Calls `refresh` on every message. Heartbeats count, so whatever a dropped link missed is caught up. */
export function listen(refresh) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/v1/live/`);
  let watchdog = setTimeout(giveUp, SILENCE_MS);

  function giveUp() {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    report("socket", false);
    setTimeout(() => {
      // The page itself finds out whether we were signed out.
      refresh().catch(() => {});
      listen(refresh);
    }, RETRY_MS);
  }

  socket.onclose = giveUp;
  socket.onmessage = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS);
    report("socket", true);
    refresh().then(() => report("page", true), () => report("page", false));
  };
}
