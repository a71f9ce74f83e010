// Lines of latitude and longitude, so that a map without tiles still shows where it is.

import * as L from "../../leaflet/leaflet-src.esm.js";

const STEPS = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001];
const INK = "#7d8a9b";

export const Graticule = L.GridLayer.extend({
  createTile({ x, y, z }) {
    const size = this.getTileSize().x;
    const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
    const context = tile.getContext("2d");
    const corner = L.point(x * size, y * size);
    const [northWest, southEast] = [corner, corner.add([size, size])].map((point) => this._map.unproject(point, z));
    const step = STEPS.findLast((one) => one >= (southEast.lng - northWest.lng) / 1.5) ?? STEPS[0];
    const multiples = (low, high) => {
      const first = Math.floor(low / step) - 1;
      return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) => +((first + index) * step).toFixed(3));
    };
    Object.assign(context, { fillStyle: INK, font: "10px system-ui" });
    for (const latitude of multiples(southEast.lat, northWest.lat)) {
      for (const longitude of multiples(northWest.lng, southEast.lng)) {
        const at = this._map.project([latitude, longitude], z).subtract(corner).round();
        context.globalAlpha = 0.08;
        context.fillRect(at.x, 0, 1, size);
        context.fillRect(0, at.y, size, 1);
        context.globalAlpha = 0.9;
        context.fillText(`${latitude}, ${longitude}`, at.x + 4, at.y - 4);
      }
    }
    return tile;
  },
});
