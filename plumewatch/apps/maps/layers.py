"""Checks a GeoJSON, KML or KMZ file, and reduces it to what the map draws."""

import json
from typing import Any

import numpy as np
import shapely
from django.utils.translation import gettext as _
from pyproj import Transformer
from pyproj.exceptions import CRSError

from plumewatch.apps.maps import kml
from plumewatch.core.errors import InputError

MAX_BYTES, MOST_FEATURES = 32 * 2**20, 50_000
NAME_KEYS = ("name", "title", "label")


def clean_layer(content: bytes) -> list[dict[str, Any]]:
    """Features in longitude and latitude, each with a `label` and nothing else."""
    if len(content) > MAX_BYTES:
        raise InputError(_("The file is too large: the limit is 32 MiB."))
    features, projection = (kml.read(content, MAX_BYTES), None) if kml.is_kml(content) else _read_geojson(content)
    if not isinstance(features, list) or len(features) > MOST_FEATURES:
        raise InputError(_("A layer is a list of at most 50,000 features."))
    cleaned = [one for number, feature in enumerate(features, 1) if (one := _clean(feature, number, projection))]
    if not cleaned:
        raise InputError(_("The file has nothing to draw."))
    return cleaned


def _read_geojson(content: bytes) -> tuple[Any, Transformer | None]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(_("The file is not KML or KMZ, and not JSON: %(fault)s.") % {"fault": error}) from error
    if not isinstance(document, dict) or "type" not in document:
        raise InputError(_("The file is JSON, but not GeoJSON."))
    whole = [document if document["type"] == "Feature" else {"geometry": document}]
    features = document.get("features") if document["type"] == "FeatureCollection" else whole
    return features, _projection(document.get("crs"))


def _projection(crs: Any) -> Transformer | None:
    """GIS programs still write national grids, with the `crs` member of the first GeoJSON standard."""
    try:
        return Transformer.from_crs(crs["properties"]["name"], 4326, always_xy=True) if crs else None
    except (CRSError, KeyError, TypeError) as error:
        raise InputError(_("The file's coordinate system is unknown. Save it as WGS 84 (EPSG:4326).")) from error


def _clean(feature: Any, number: int, projection: Transformer | None) -> dict[str, Any] | None:
    try:
        if feature["geometry"] is None:
            return None
        shape = shapely.force_2d(shapely.geometry.shape(feature["geometry"]))
        properties = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, shapely.errors.ShapelyError) as error:
        raise InputError(_("Feature %(number)s has no valid geometry.") % {"number": number}) from error
    if shape.is_empty:
        return None
    if projection:
        shape = shapely.transform(shape, projection.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shape)) <= (180, 90)).all():
        fault = _("Feature %(number)s is not in longitude and latitude. Save the file as WGS 84 (EPSG:4326).")
        raise InputError(fault % {"number": number})
    texts = [properties.get(key) for key in NAME_KEYS] + [one for one in properties.values() if isinstance(one, str)]
    geometry = shapely.geometry.mapping(shapely.transform(shape, lambda points: points.round(6)))
    return {"type": "Feature", "geometry": geometry, "properties": {"label": str(next(filter(None, texts), ""))[:200]}}
