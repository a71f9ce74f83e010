"""The feed as KML 2.2, for Google Earth. Its schema fixes the order of the elements."""

import json

from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.incidents.models import Stage
from plumewatch.apps.delivery.feed import Layers
from plumewatch.apps.delivery.xml_trees import Tree, as_xml
from plumewatch.apps.maps.geojson import Json

NAMESPACE = "http://www.opengis.net/kml/2.2"
REFRESH_S = 30
# KML spells a colour as blue, green, red.
COLOURS = {"suspected": "17a3e8", "burning": "264dff", "contained": "9b8a7d"}


def as_kml(layers: Layers) -> str:
    folders = {_("Fires"): layers.fires, _("Bearings"): layers.bearings, _("Error ellipses"): layers.ellipses}
    document: Tree = [
        ("name", _("Plumewatch fires")),
        *(("Style", _style(name, colour)) for name, colour in COLOURS.items()),
        *(("Folder", _folder(name, features)) for name, features in folders.items()),
    ]
    return as_xml("kml", [("@xmlns", NAMESPACE), ("Document", document)])


def network_link(address: str) -> str:
    """Opened once, it makes Google Earth fetch `address` again and again."""
    link: Tree = [("href", address), ("refreshMode", "onInterval"), ("refreshInterval", str(REFRESH_S))]
    return as_xml("kml", [("@xmlns", NAMESPACE), ("NetworkLink", [("name", _("Plumewatch fires")), ("Link", link)])])


def _style(name: str, colour: str) -> Tree:
    return [
        ("@id", name),
        ("IconStyle", [("color", f"ff{colour}")]),
        ("LineStyle", [("color", f"ff{colour}"), ("width", "2")]),
        ("PolyStyle", [("color", f"55{colour}")]),
    ]


def _folder(name: str, features: list[Json]) -> Tree:
    return [("name", name), *(("Placemark", _placemark(one)) for one in features)]


def _placemark(feature: Json) -> Tree:
    facts = feature["properties"]
    remarks = [
        str(Stage(facts["state"]).label),
        *[_("last known position")] * facts["is_position_stale"],
        *[_("unreliable bearing")] * facts.get("is_unreliable", False),
        *[_("exercise")] * facts["exercise"],
    ]
    # Viewers read a description as HTML.
    lines = format_html_join("", "<p>{}</p>", ([text] for text in (facts["bearings"], facts["reference"]) if text))
    description = format_html('{}<a href="{}">{}</a>', lines, facts["link"], _("Open in Plumewatch"))
    values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in facts.items()}
    return [
        ("name", f"{facts['name']} ({', '.join(remarks)})"),
        ("description", description),
        ("styleUrl", f"#{facts['state'] if facts['state'] in COLOURS else 'burning'}"),
        (
            "ExtendedData",
            [
                ("Data", [("@name", name), ("value", value)])
                for name, value in values.items()
                if name != "name" and facts[name] not in (None, "")
            ],
        ),
        *_geometry(feature["geometry"]),
    ]


def _geometry(geometry: Json | None) -> Tree:
    match geometry:
        case {"type": "Point", "coordinates": place}:
            return [("Point", _coordinates([place]))]
        case {"type": "LineString", "coordinates": path}:
            return [("LineString", [("tessellate", "1"), *_coordinates(path)])]
        case {"type": "Polygon", "coordinates": [ring]}:
            return [("Polygon", [("outerBoundaryIs", [("LinearRing", _coordinates(ring))])])]
    return []


def _coordinates(places: list[list[float]]) -> Tree:
    return [("coordinates", " ".join(f"{longitude:.6f},{latitude:.6f}" for longitude, latitude in places))]
