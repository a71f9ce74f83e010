"""The columns of a camera list, and how their cells are read."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from typing import Any

from plumewatch.apps.cameras.presets import plain_preset
from plumewatch.core.errors import InputError
from plumewatch.core.tables import CellError, Layout, Row
from plumewatch.core.zones import find_zone
from plumewatch.vision.geometry.notation import parse_coordinate, parse_place

MAX_BYTES = 16 * 2**20
SITE = ("latitude", "longitude", "elevation_m", "timezone")
AIM = ("azimuth", "fov")
CAMERA = (*AIM, "patrols_itself", "clock_timezone")
LOGIN = ("source", "url", "username", "password")
CONNECTION = ("interval_s", "night_interval_s", "presets", "settle_s", "series_frames", "trust_certificate")
ALL = (
    "site",
    "camera",
    "latitude",
    "longitude",
    "elevation_m",
    "preset",
    "azimuth",
    "fov",
    "timezone",
    *LOGIN,
    *CONNECTION,
    "patrols_itself",
    "clock_timezone",
)
UTM = ("utm_zone", "easting", "northing")
ACCEPTED = (*ALL, "position", *UTM)
"""An export has `ALL`. The others are further ways to give a latitude and a longitude."""
EMPTIED: dict[str, Any] = {
    **dict.fromkeys(("elevation_m", "azimuth", "fov", "night_interval_s")),
    **dict.fromkeys(("timezone", "clock_timezone", "username", "presets"), ""),
}
"""What a field holds once someone has emptied it on a form."""
ALIASES = {
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "elevation": "elevation_m",
    "elevationm": "elevation_m",
    "field_of_view": "fov",
    "time_zone": "timezone",
    "user": "username",
    "user_name": "username",
    "interval": "interval_s",
    "night_interval": "night_interval_s",
}
OTHER_HEADINGS = {
    "site": "site_name mast tower",
    "camera": "camera_name name",
    "latitude": "latitude_deg",
    "longitude": "long longitude_deg",
    "elevation_m": "altitude altitude_m",
    "preset": "preset_id preset_number pose_id pose",
    "azimuth": "azimuth_deg heading bearing",
    "fov": "fov_deg angle_of_view hfov horizontal_fov",
    "position": "coordinates lat_lon lat_long lat_lng latlon latitude_longitude gps utm location",
    "utm_zone": "zone",
    "easting": "utm_easting utm_e",
    "northing": "utm_northing utm_n",
}
"""Each counts only in a list that lacks the column, since it may mean something else beside it."""
_OTHERS = Layout({heading: column for column, all_of in OTHER_HEADINGS.items() for heading in all_of.split()}, ())


class CameraList(Layout):
    def columns_of(self, cells: Sequence[str]) -> list[str | None]:
        found = super().columns_of(cells)
        for at, column in sorted(enumerate(_OTHERS.columns_of(cells)), key=lambda pair: pair[1] or ""):
            is_spare = column in {"position", *UTM} and "latitude" in found
            if column and column not in found and not is_spare and (column != "utm_zone" or "easting" in found):
                found[at] = column
        return found

    def row(self, line: int, pairs: Iterable[tuple[str | None, str]]) -> Row:
        # Many keyboards have º for a degree sign, and tidying would make a letter of it.
        angles = {*COMPASS_LETTERS, *AIM, "position"}
        return super().row(line, ((name, cell.replace("º", "°") if name in angles else cell) for name, cell in pairs))


LAYOUT = CameraList(
    {name: name for name in ACCEPTED} | {name.replace("_", ""): name for name in ACCEPTED} | ALIASES,
    required=("camera",),
    verbatim=("password",),
)
YES, NO = {"yes", "y", "true", "1", "x", "on"}, {"no", "n", "false", "0", "off"}
COMPASS_LETTERS = {"latitude": "NS", "longitude": "EW"}


def values(row: Row, names: tuple[str, ...]) -> dict[str, Any]:
    written = " ".join(row.cells.get(name, "") for name in (*COMPASS_LETTERS, "position"))
    marks = set(re.findall(r"\d([.,])\d", written))
    given = {name: EMPTIED[name] for name in row.cleared.intersection(names)}
    whole = _whole_position(row.cells) if "latitude" in names else {}
    for name in names:
        if name in row.cells and name not in whole:
            with blaming(name):
                given[name] = read(name, row.cells[name], marks)
    return whole | given


def preset_of(row: Row) -> str:
    """A spreadsheet may have made 3.0 or 03 of preset 3."""
    return plain_preset(re.sub(r"^(\d+)[.,]0+$", r"\1", row.cells.get("preset", "")))


def _whole_position(cells: dict[str, str]) -> dict[str, float]:
    """The latitude and the longitude, unless each has a cell of its own."""

    def place(*columns: str) -> dict[str, float]:
        found = parse_place(" ".join(cells[name] for name in columns if name in cells))
        return {name: round(degrees, 7) for name, degrees in found._asdict().items()}

    if cells.keys() & COMPASS_LETTERS:
        with suppress(InputError):
            if "latitude" in cells and parse_coordinate(cells["latitude"], "NS") is None:
                return place(*COMPASS_LETTERS)
        return {}
    if "position" in cells:
        with blaming("position"):
            return place("position")
    if not cells.keys() & UTM[1:]:
        return {}
    if not re.match(r"\d{1,2}\s*[a-z]", cells.get("utm_zone") or cells.get("easting", ""), re.IGNORECASE):
        raise CellError("utm_zone", "An easting and a northing need their zone with its latitude band, such as 29T.")
    with blaming("easting"):
        return place(*UTM)


@contextmanager
def blaming(column: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CellError(column, str(error)) from error


def read(column: str, cell: str, decimal_marks: Set[str] = frozenset()) -> Any:
    if column in {"timezone", "clock_timezone"}:
        return find_zone(cell).key
    if column == "presets":
        return "" if cell.lower() == "all" else ", ".join(filter(None, re.split(r"\s*[,;]\s*|(?<=\d) (?=\d)", cell)))
    if column in {"patrols_itself", "trust_certificate"}:
        if cell.lower() not in YES | NO:
            raise InputError(f"'{cell}' is neither yes nor no.")
        return cell.lower() in YES
    if column in COMPASS_LETTERS and (degrees := parse_coordinate(cell, COMPASS_LETTERS[column])) is not None:
        # Minutes and seconds give endless decimals. Seven are a centimetre.
        return degrees if re.fullmatch(r"\D*\d+[.,]?\d*\D*", cell) else round(degrees, 7)
    plain = _without_grouping(cell, decimal_marks) if column == "elevation_m" else re.sub(r"\s*°$", "", cell)
    with suppress(ValueError):
        if math.isfinite(number := float(plain.replace(",", ".").replace("\u2212", "-"))):
            return number
    raise InputError(f"'{cell}' is not a number.")


def _without_grouping(cell: str, decimal_marks: Set[str]) -> str:
    """Only an elevation reaches a thousand. A mark groups its digits if the coordinates use the other one."""
    plain = re.sub(r"[\s°'\u2019]", "", cell).removesuffix("m")
    if not (grouped := re.fullmatch(r"[1-9]([.,])\d{3}([.,]\d+)?", plain)):
        return plain
    if decimal_marks != {".", ","} - {grouped[1]}:
        raise InputError(f"'{cell}' may or may not be thousands. Write it in whole metres.")
    return plain.replace(grouped[1], "")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MiB.")
