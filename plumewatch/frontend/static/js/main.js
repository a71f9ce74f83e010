import { callAttention } from "./attention.js";
import "./forms.js";
import "./keys.js";
import { listen } from "./socket.js";
import "./picker.js";
import "./player/player.js";
import { arrive, follow, refresh, visit } from "./regions.js";
import { showSizes } from "./sizes.js";
import { setClock, showTimes } from "./times.js";

function afterChange() {
  const { count, newest } = document.querySelector("#open-count").dataset;
  showTimes();
  showSizes();
  callAttention(Number(count), newest);
  // Once an alarm is on stage it stays there: a newer one must not take a click meant for it.
  const address = document.querySelector("#stage")?.dataset.address;
  if (address && location.pathname === "/") history.replaceState(history.state, "", address);
  // Leaflet is large, so it comes after the picture.
  if (document.querySelector("fire-map")) import("./map/map.js").catch(() => {});
}

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-print]")) print();
  document.getElementById(event.target.dataset.show)?.scrollIntoView({ behavior: "smooth" });
  const link = event.target.closest("a[data-stage]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    visit(link.href).then(() => scrollTo(0, 0));
  }
});

// Once the bar has scrolled away, only the red banners stay in sight.
const markScrolled = (sightings) => document.documentElement.toggleAttribute("data-scrolled", !sightings.at(-1).isIntersecting);
new IntersectionObserver(markScrolled).observe(document.querySelector(".bar"));

const theme = document.querySelector("#theme");
theme.value = document.documentElement.dataset.theme;
theme.onchange = () => localStorage.setItem("theme", (document.documentElement.dataset.theme = theme.value));

document.addEventListener("refreshed", afterChange);
addEventListener("popstate", () => arrive().catch(() => {}));
setClock(Number(document.querySelector("[data-now]").dataset.now));
afterChange();
setInterval(showTimes, 1000);
listen(({ changed, change, now }) => {
  setClock(now);
  return follow(changed, change);
});
// For a live picture or a progress bar, which should not wait for the next heartbeat.
setInterval(() => document.querySelector("[data-eager]") && refresh().catch(() => {}), 700);
