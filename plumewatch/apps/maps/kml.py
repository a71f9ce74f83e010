"""Reads the placemarks of a KML or KMZ file as GeoJSON features. Links to other files are never followed."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from django.utils.translation import gettext as _

from plumewatch.apps.maps.geojson import Json
from plumewatch.core.errors import InputError

ZIP_MARK = b"PK\x03\x04"
BEFORE_XML = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
"""Byte order marks and white space, in UTF-8 or UTF-16."""
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


def is_kml(content: bytes) -> bool:
    return content.startswith(ZIP_MARK) or content.lstrip(BEFORE_XML).startswith(b"<")


def read(content: bytes, most_bytes: int) -> list[Json]:
    roots = [_parse(one) for one in (_unzip(content, most_bytes) if content.startswith(ZIP_MARK) else [content])]
    placemarks = [placemark for root in roots for placemark in root.iterfind(".//{*}Placemark")]
    if not placemarks and any(root.find(".//{*}NetworkLink") is not None for root in roots):
        raise InputError(_("The file only links to a map elsewhere. Export that map with its data."))
    return [_feature(placemark, number) for number, placemark in enumerate(placemarks, 1)]


def _unzip(content: bytes, most_bytes: int) -> list[bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [one for one in archive.infolist() if re.fullmatch(r"(?!__MACOSX).*\.kml", one.filename, re.I)]
            if not members:
                raise InputError(_("The file is a zip with no KML in it. Save the layer as KML, KMZ or GeoJSON."))
            if sum(one.file_size for one in members) > most_bytes:
                raise InputError(_("The KML inside the file is too large: the limit is 32 MiB."))
            documents = []
            for member in members:
                with archive.open(member) as packed:
                    documents.append(packed.read(member.file_size + 1))
            return documents
    except ZIP_FAULTS as error:
        raise InputError(_("The KMZ file is damaged, or needs a password.")) from error


def _parse(document: bytes) -> Element:
    try:
        root: Element = ElementTree.fromstring(document.lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(_("The file is not valid KML: %(fault)s.") % {"fault": error}) from error
    if _kind(root) not in {"kml", "Document", "Folder"}:
        raise InputError(_("The file is XML, but not KML."))
    return root


def _feature(placemark: Element, number: int) -> Json:
    try:
        parts = list(_geometries(placemark))
    except (ValueError, RecursionError) as error:
        raise InputError(_("Placemark %(number)s has coordinates that cannot be read.") % {"number": number}) from error
    geometry = {"type": "GeometryCollection", "geometries": parts} if len(parts) > 1 else next(iter(parts), None)
    # GIS programs put a table's columns here, and may leave the name empty.
    properties = {
        one.get("name", ""): (one.findtext("{*}value") or one.text or "").strip()
        for path in ("{*}ExtendedData/{*}Data", "{*}ExtendedData/{*}SchemaData/{*}SimpleData")
        for one in placemark.iterfind(path)
    }
    if name := placemark.findtext("{*}name", "").strip():
        properties = {"name": name}
    return {"geometry": geometry, "properties": properties}


def _geometries(parent: Element) -> Iterator[Json]:
    for element in parent:
        match _kind(element):
            case "MultiGeometry" | "MultiTrack":
                yield from _geometries(element)
            case "Point" | "LineString" | "LinearRing":
                yield from _path(_positions(element.findtext("{*}coordinates", "")))
            case "Track":
                points = (",".join((one.text or "").split()) for one in element.iterfind("{*}coord"))
                yield from _path(_positions(" ".join(points)))
            case "Polygon":
                paths = (f"{{*}}{side}BoundaryIs/{{*}}LinearRing/{{*}}coordinates" for side in ("outer", "inner"))
                rings = [_positions(one.text or "") for path in paths for one in element.iterfind(path)]
                yield {"type": "Polygon", "coordinates": rings}


def _path(positions: list[list[float]]) -> Iterator[Json]:
    if len(positions) > 1:
        yield {"type": "LineString", "coordinates": positions}
    elif positions:
        yield {"type": "Point", "coordinates": positions[0]}


def _positions(text: str) -> list[list[float]]:
    """Google Earth also takes spaces round the commas, so files have them."""
    points = (point.split(",")[:2] for point in ",".join(part.strip() for part in text.split(",")).split())
    return [[float(longitude), float(latitude)] for longitude, latitude in points]


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]
