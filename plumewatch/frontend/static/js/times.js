// Times in the viewer's own zone.

const language = document.documentElement.lang;
const formats = {
  full: new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" }),
  clock: new Intl.DateTimeFormat(language, { timeStyle: "medium" }),
};
const relative = new Intl.RelativeTimeFormat(language, { style: "short" });
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];

export function formatTime(time, style = "full") {
  if (style !== "ago") return formats[style].format(time);
  const seconds = Math.max((Date.now() - time) / 1000, 1);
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
