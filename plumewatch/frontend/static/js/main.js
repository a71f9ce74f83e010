import { listen } from "./link.js";
import "./player.js";
import { refresh } from "./regions.js";
import { showTimes } from "./times.js";

const title = document.title;

function afterChange() {
  showTimes();
  const open = Number(document.querySelector("#open-count").dataset.count);
  document.title = open ? `(${open}) ${title}` : title;
  // Once an alarm is on stage it stays there: a newer one must not take a click meant for it.
  const address = document.querySelector("#stage")?.dataset.address;
  if (address && address !== location.pathname) history.replaceState(null, "", address);
}

document.addEventListener("refreshed", afterChange);
afterChange();
setInterval(showTimes, 1000);
listen(refresh);
