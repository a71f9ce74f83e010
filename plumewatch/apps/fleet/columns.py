"""The columns of a camera list, and how their cells are read."""

import math
import re
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from typing import Any

from plumewatch.core.errors import InputError
from plumewatch.core.tables import CellError, Layout, Row
from plumewatch.core.zones import find_zone
from plumewatch.vision.geometry.notation import parse_coordinate

MAX_BYTES = 16 * 2**20
SITE = ("latitude", "longitude", "elevation_m", "timezone")
CAMERA = ("azimuth", "fov", "patrols_itself", "clock_timezone")
LOGIN = ("source", "url", "username", "password")
CONNECTION = ("interval_s", "presets", "settle_s", "series_frames", "trust_certificate")
ALL = (
    "site",
    "camera",
    "latitude",
    "longitude",
    "elevation_m",
    "azimuth",
    "fov",
    "timezone",
    *LOGIN,
    *CONNECTION,
    "patrols_itself",
    "clock_timezone",
)
EMPTIED: dict[str, Any] = {
    **dict.fromkeys(("elevation_m", "azimuth", "fov")),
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
}
LAYOUT = Layout(
    {name: name for name in ALL} | {name.replace("_", ""): name for name in ALL} | ALIASES,
    required=("site", "camera", "latitude", "longitude"),
    verbatim=("password",),
)
YES, NO = {"yes", "y", "true", "1", "x", "on"}, {"no", "n", "false", "0", "off"}
COMPASS_LETTERS = {"latitude": "NS", "longitude": "EW"}


def values(row: Row, names: tuple[str, ...]) -> dict[str, Any]:
    marks = {".", ","} & set(row.cells.get("latitude", "") + row.cells.get("longitude", ""))
    given = {name: EMPTIED[name] for name in row.cleared.intersection(names)}
    for name in filter(row.cells.__contains__, names):
        with blaming(name):
            given[name] = read(name, row.cells[name], marks)
    return given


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
