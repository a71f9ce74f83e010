"""The columns of a camera list, and how their cells are read."""

import re
from typing import Any

from plumewatch.core.errors import InputError
from plumewatch.core.tables import Layout, Row
from plumewatch.core.zones import find_zone

MAX_BYTES = 16 * 2**20
SITE = ("latitude", "longitude", "elevation_m", "timezone")
CAMERA = ("azimuth", "fov", "patrols_itself")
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
)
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


def values(row: Row, names: tuple[str, ...]) -> dict[str, Any]:
    marks = {".", ","} & set(row.cells.get("latitude", "") + row.cells.get("longitude", ""))
    given = {name: _read(name, row.cells[name], marks) for name in names if name in row.cells}
    return dict.fromkeys(row.cleared.intersection(names)) | given


def _read(name: str, cell: str, decimal_marks: set[str]) -> Any:
    if name == "timezone":
        return find_zone(cell).key
    if name == "presets":
        return "" if cell.lower() == "all" else ", ".join(filter(None, re.split(r"\s*[,;]\s*|(?<=\d) (?=\d)", cell)))
    if name in {"patrols_itself", "trust_certificate"}:
        if cell.lower() not in YES | NO:
            raise InputError(f"{name} is '{cell}', and must be yes or no.")
        return cell.lower() in YES
    return _number(name, cell, decimal_marks)


def _number(column: str, cell: str, decimal_marks: set[str]) -> float:
    plain = re.sub(r"[\s°'\u2019]" if column == "elevation_m" else r"\s*°$", "", cell).replace("\u2212", "-")
    if column == "elevation_m":
        plain = plain.removesuffix("m")
        # Only an elevation reaches a thousand. A mark groups its digits if the coordinates use the other one.
        grouped = re.fullmatch(r"[1-9]([.,])\d{3}([.,]\d+)?", plain)
        if grouped and decimal_marks == {".", ","} - {grouped[1]}:
            plain = plain.replace(grouped[1], "")
        elif grouped:
            raise InputError(f"{column} is '{cell}', which may or may not be thousands. Write it in whole metres.")
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is '{cell}', which is not a plain decimal number.") from None


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MiB.")
