// Times in the viewer's own zone.

const language = document.documentElement.lang;
const formats = {
  full: new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" }),
  brief: new Intl.DateTimeFormat(language, { day: "numeric", month: "short", hour: "numeric", minute: "numeric", second: "numeric" }),
  clock: new Intl.DateTimeFormat(language, { timeStyle: "medium" }),
};
const relative = new Intl.RelativeTimeFormat(language, { style: "short" });
const HALF_A_DAY_MS = 12 * 3_600_000;
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];

let aheadMs = 0;

/** Ages go by the server's clock, since a console's own may be wrong. */
export function setClock(serverSeconds) {
  const offsetMs = Date.now() - 1000 * serverSeconds;
  aheadMs = Math.abs(offsetMs) > 5000 ? offsetMs : 0;
}

export function formatTime(time, style = "full") {
  // A bare time of day would pass for today's.
  if (style === "clock" && Math.abs(Date.now() - time) > HALF_A_DAY_MS) return formats.full.format(time);
  if (style !== "ago") return formats[style].format(time);
  const seconds = Math.max((Date.now() - aheadMs - time) / 1000, 1);
  const [unit, length] = UNITS.find(([, length]) => seconds >= length);
  return relative.format(-Math.floor(seconds / length), unit);
}

export function showTimes() {
  for (const element of document.querySelectorAll("time[data-style]")) {
    const time = new Date(element.dateTime);
    const text = formatTime(time, element.dataset.style);
    if (element.textContent !== text) element.textContent = text;
    element.title ||= time.toString();
  }
}
