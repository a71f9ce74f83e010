"""Builds GeoJSON. Each feature's `kind` picks its style on the map."""

import json
from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse

from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import Fix
from plumewatch.web.downloads import attachment

Json = dict[str, Any]
BEARING_DRAWN_M = 30_000.0


def point(place: Place) -> Json:
    return {"type": "Point", "coordinates": [round(place.longitude, 6), round(place.latitude, 6)]}


def line(start: Place, bearing: float, length_m: float, steps: int = 8) -> Json:
    path = (start.moved(bearing, length_m * step / steps) for step in range(steps + 1))
    return {"type": "LineString", "coordinates": [point(place)["coordinates"] for place in path]}


def ellipse(fix: Fix) -> Json:
    return {"type": "Polygon", "coordinates": [fix.outline()]}


def feature(kind: str, geometry: Json, label: object, **properties: object) -> Json:
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, "label": str(label), **properties}}


def collection(features: list[Json]) -> Json:
    return {"type": "FeatureCollection", "features": features}


def geojson_download(name: str, features: Iterable[tuple[Json | None, Json]]) -> HttpResponse:
    """Each feature is given as its geometry, and its properties with an `id`."""
    response = attachment(name, "application/geo+json")
    response.write('{"type": "FeatureCollection", "features": [')
    for index, (geometry, properties) in enumerate(features):
        one = {"type": "Feature", "id": properties["id"], "geometry": geometry, "properties": properties}
        response.write((",\n" if index else "\n") + json.dumps(one))
    response.write("\n]}\n")
    return response
