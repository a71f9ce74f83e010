// The flashing and the sound for alarms that nobody has acknowledged.

const TONES_HZ = [880, 660, 880, 660];
const TONE_S = 0.22;

const title = document.title;
const button = document.querySelector("#sound");
const audio = new AudioContext();
const sounded = `sounded ${document.querySelector("[data-access]").dataset.access}`;
let newest = 0;

/** `raisedAt` is that of the newest unacknowledged alarm, or empty. */
export function callAttention(open, raisedAt) {
  newest = Date.parse(raisedAt) || 0;
  document.title = open ? `(${open}) ${title}` : title;
  document.documentElement.toggleAttribute("data-flashing", Boolean(newest));
  soundOnce();
}

/** What has sounded is kept for the whole browser, so neither a reload nor a second tab repeats it. Other sites start anew. */
function soundOnce() {
  const muted = localStorage.getItem("muted") === "true";
  button.dataset.sound = muted ? "muted" : audio.state === "running" ? "on" : "blocked";
  if (button.dataset.sound === "blocked" || newest <= Number(localStorage.getItem(sounded))) return;
  localStorage.setItem(sounded, newest);
  if (muted) return;
  const oscillator = new OscillatorNode(audio, { type: "triangle" });
  TONES_HZ.forEach((hertz, index) => oscillator.frequency.setValueAtTime(hertz, audio.currentTime + index * TONE_S));
  oscillator.connect(new GainNode(audio, { gain: 0.4 })).connect(audio.destination);
  oscillator.start();
  oscillator.stop(audio.currentTime + TONES_HZ.length * TONE_S);
}

button.onclick = () => {
  localStorage.setItem("muted", button.dataset.sound === "on");
  soundOnce();
};
// A browser plays nothing until the page has been touched.
for (const touch of ["click", "keyup"]) document.addEventListener(touch, () => audio.resume());
audio.onstatechange = soundOnce;
addEventListener("storage", soundOnce);
