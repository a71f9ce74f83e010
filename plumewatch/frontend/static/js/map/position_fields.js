// A form's latitude and longitude, kept in step with the page's map.

import "./map.js";

/** Gives a function that moves the marker to what the fields hold. */
export function linkToMap(form) {
  const map = document.querySelector("#map");
  const { latitude, longitude, timezone } = form.elements;

  function showPlace() {
    // Only the server reads degrees and minutes. No marker is better than one at the whole degree.
    const place = [latitude, longitude].map(({ value }) => Number(value.trim().replace(",", ".") || NaN));
    if (place.every(Number.isFinite)) map.showPlace(place.join());
    else map.mark([]);
  }

  for (const field of [latitude, longitude]) {
    field.addEventListener("change", showPlace);
    field.addEventListener("input", () => (timezone.placeholder = timezone.dataset.unknown));
  }
  map.addEventListener("pick", ({ detail }) => {
    [latitude.value, longitude.value] = detail.place.split(", ");
    for (const field of [latitude, longitude]) field.dispatchEvent(new Event("input", { bubbles: true }));
    map.mark([detail.place.split(", ").map(Number)]);
  });
  return showPlace;
}
