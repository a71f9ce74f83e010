// <fire-map [view="id"] [place="lat,lon"] [picking]>. It draws the page's #map-features, and needs no tile server.

import * as L from "../../leaflet/leaflet-src.esm.js";
import { Graticule } from "./graticule.js";
import { getJson } from "../player/frames.js";
import { readJson } from "../regions.js";

const MAST_NAMES_UP_TO = 25;
const RADIUS = { mast: 5, fire: 7 };

/** Leaflet takes a string as HTML, and names are users' text. */
function text(content) {
  return Object.assign(document.createElement("span"), { textContent: content });
}

function styled(collection, onEachFeature) {
  const style = ({ properties: { kind, focus, stale } }) => ({
    className: `map-${kind}${focus ? " focus" : ""}${stale ? " stale" : ""}`,
    interactive: kind in RADIUS,
    bubblingMouseEvents: kind !== "mast",
  });
  const pointToLayer = (feature, place) => L.circleMarker(place, { radius: RADIUS[feature.properties.kind], ...style(feature) });
  return L.geoJSON(collection, { style, pointToLayer, onEachFeature });
}

class FireMap extends HTMLElement {
  static observedAttributes = ["place"];
  #drawn = "";
  #framed = "";
  #touched = false;

  connectedCallback() {
    this.api = this.getAttribute("api");
    this.map = L.map(this, { zoomControl: false, zoomSnap: 0.25, maxZoom: 17, minZoom: 2, doubleClickZoom: false }).setView([20, 0], 2);
    this.map.attributionControl.setPrefix(false);
    L.control.zoom({ zoomInTitle: this.dataset.zoomIn, zoomOutTitle: this.dataset.zoomOut }).addTo(this.map);
    L.control.scale({ imperial: false }).addTo(this.map);
    this.#addBackground();
    [this.covered, this.situation, this.marks] = [0, 1, 2].map(() => L.featureGroup().addTo(this.map));

    this.map.on("click", ({ latlng }) => this.#pick(latlng));
    this.addEventListener("keydown", ({ key, target }) => key === "Enter" && target === this && this.#pick(this.map.getCenter()));
    for (const touch of ["pointerdown", "wheel", "keydown"]) this.addEventListener(touch, () => (this.#touched = true));
    this.resizing = new ResizeObserver(() => this.map.invalidateSize());
    this.resizing.observe(this);
    this.update = () => this.#drawSituation();
    document.addEventListener("refreshed", this.update);
    this.update();
    this.showPlace(this.getAttribute("place"));
    const view = this.getAttribute("view");
    Promise.all([this.#addMasts(), this.#addLayers(), view && this.#cover(`views/${view}`)]).catch(() => {}).then(() => {
      this.#frame();
      this.dataset.ready = "";
    });
  }

  attributeChangedCallback(name, before, place) {
    if (this.map) this.showPlace(place);
  }

  disconnectedCallback() {
    document.removeEventListener("refreshed", this.update);
    this.resizing.disconnect();
    this.map.remove();
  }

  /** `places` are [latitude, longitude, label]. */
  mark(places) {
    this.marks.clearLayers();
    for (const [latitude, longitude, label] of places) {
      const marker = L.circleMarker([latitude, longitude], { radius: 7, className: "map-mark", interactive: false }).addTo(this.marks);
      if (label) marker.bindTooltip(text(label), { permanent: true, direction: "right", offset: [6, 0] });
    }
  }

  showPlace(spelling) {
    if (!spelling) return this.mark([]);
    const place = spelling.split(",").map(Number);
    this.mark([place]);
    if (this.map.getZoom() < 6 || !this.map.getBounds().contains(place)) this.map.setView(place, 11);
    this.#touched = true;
  }

  #pick(latlng) {
    const { lat, lng } = latlng.wrap();
    this.dispatchEvent(new CustomEvent("pick", { bubbles: true, detail: { place: `${lat.toFixed(5)}, ${lng.toFixed(5)}` } }));
  }

  #addBackground() {
    const [tiles, relief] = [this.getAttribute("tiles"), this.getAttribute("relief")];
    // OpenStreetMap refuses requests that name no origin.
    if (tiles) L.tileLayer(tiles, { attribution: text(this.getAttribute("credit")).innerHTML, referrerPolicy: "origin" }).addTo(this.map);
    if (relief) L.tileLayer(`/map/relief/{z}/{x}/{y}.png?terrain=${relief}`, { minZoom: 8, maxNativeZoom: 13, updateWhenIdle: true }).addTo(this.map);
    if (!tiles) new Graticule().addTo(this.map);
  }

  async #addMasts() {
    const masts = await getJson(`${this.api}map/masts/`);
    if (!this.isConnected) return;
    this.masts = styled(masts, ({ properties: { label, id } }, marker) => {
      marker.bindTooltip(text(label), { direction: "bottom", offset: [0, 2] });
      marker.on("click", () => this.#cover(`sites/${id}`));
    }).addTo(this.map);
    this.map.on("moveend", () => this.#nameMasts());
    this.#nameMasts();
  }

  /** Those in sight that have room for a name keep it showing; the rest show it on hover. */
  #nameMasts() {
    const named = [];
    for (const marker of this.masts.getLayers()) {
      const at = this.map.latLngToContainerPoint(marker.getLatLng());
      const hasRoom = named.every(({ x, y }) => Math.abs(x - at.x) > 110 || Math.abs(y - at.y) > 22);
      const permanent = hasRoom && named.length < MAST_NAMES_UP_TO && this.map.getBounds().contains(marker.getLatLng());
      if (permanent) named.push(at);
      const tooltip = marker.getTooltip();
      if (tooltip.options.permanent !== permanent) marker.unbindTooltip().bindTooltip(tooltip.getContent(), { ...tooltip.options, permanent });
    }
  }

  async #addLayers() {
    const { results } = await getJson(`${this.api}layers/`);
    if (!results.length || !this.isConnected) return;
    const switches = L.control.layers().addTo(this.map);
    this.map.createPane("layers").style.zIndex = 350;
    const drawing = { pane: "layers", renderer: L.canvas({ pane: "layers" }) };
    for (const { id, name, colour } of results) {
      const layer = L.geoJSON(await getJson(`${this.api}layers/${id}/geojson/`), {
        ...drawing,
        style: { color: colour, weight: 1.5, fillOpacity: 0.08 },
        pointToLayer: (feature, place) => L.circleMarker(place, { ...drawing, radius: 4 }),
        onEachFeature: ({ properties: { label } }, shape) => label && shape.bindTooltip(text(label), { sticky: true }),
      });
      if (this.isConnected) switches.addOverlay(layer.addTo(this.map), text(name).innerHTML);
    }
  }

  async #cover(path) {
    const coverage = await getJson(`${this.api}${path}/coverage/`);
    if (this.isConnected) this.covered.clearLayers().addLayer(styled(coverage)).bringToBack();
  }

  #drawSituation() {
    const source = document.querySelector("#map-features")?.textContent ?? "";
    if (source === this.#drawn) return;
    this.#drawn = source;
    const drawn = styled(readJson("#map-features"), ({ properties: { kind, label, url } }, shape) => {
      if (kind !== "fire") return;
      shape.bindTooltip(text(label), { direction: "top", offset: [0, -4], permanent: !this.hasAttribute("view") });
      shape.on("click", () => this.hasAttribute("picking") || location.assign(url));
    });
    this.situation.clearLayers().addLayer(drawn);
    this.focused = drawn.getLayers().filter((shape) => shape.feature.properties.focus);
    this.#frame();
  }

  /** On what the page is about, until someone moves the map. */
  #frame() {
    const groups = [L.featureGroup(this.focused), this.covered, this.masts].filter(Boolean);
    const bounds = groups.map((group) => group.getBounds()).find((one) => one.isValid());
    if (!bounds || this.#touched || !this.isConnected || bounds.toBBoxString() === this.#framed) return;
    this.#framed = bounds.toBBoxString();
    this.dataset.ready = "";
    this.map.fitBounds(bounds, { paddingTopLeft: [48, 28], paddingBottomRight: [48, 48], maxZoom: 13, animate: false });
  }
}

customElements.define("fire-map", FireMap);
