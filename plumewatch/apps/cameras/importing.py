"""Adds and updates sites and cameras from a CSV list: all of it or none."""

import re
from collections import Counter
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.incidents.grouping import resight
from plumewatch.platform.tables import Row, read_rows
from plumewatch.vision.capture_time import find_zone
from plumewatch.vision.errors import InputError

MAX_BYTES = 16 * 2**20
FAULTS_SHOWN = 20
REQUIRED = ("site", "camera", "latitude", "longitude")
SITE_COLUMNS, CAMERA_COLUMNS = ("latitude", "longitude", "elevation_m", "timezone"), ("azimuth", "fov")
HEADINGS = {name: name for name in (*REQUIRED, *SITE_COLUMNS, *CAMERA_COLUMNS)} | {
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "elevation": "elevation_m",
    "elevationm": "elevation_m",
    "field_of_view": "fov",
    "time_zone": "timezone",
}


@transaction.atomic
def import_cameras(text: str) -> Counter[str]:
    """How many cameras were `added`, `changed` and `unchanged`. An empty cell leaves a stored value as it is."""
    fleet, faults = _Fleet(), []
    for row in read_rows(text, HEADINGS, REQUIRED):
        try:
            fleet.add(row)
        except InputError as error:
            faults.append(f"Line {row.line}: {error}")
    if faults:
        more = [f"... and {len(faults) - FAULTS_SHOWN} more."] * (len(faults) > FAULTS_SHOWN)
        raise InputError("\n".join(["Nothing was imported.", *faults[:FAULTS_SHOWN], *more]))
    if not fleet.outcomes:
        raise InputError("The file lists no cameras.")
    if "changed" in fleet.outcomes.values():
        resight(View.objects.all())
    return Counter(fleet.outcomes.values())


class _Fleet:
    def __init__(self) -> None:
        self.outcomes: dict[str, str] = {}
        self._sites = {site.name.lower(): site for site in Site.objects.all()}
        self._cameras = {camera.name.lower(): camera for camera in Camera.objects.all()}
        self._stated: dict[tuple[object, str, str], tuple[int, object]] = {}

    def add(self, row: Row) -> None:
        if missing := [name for name in ("site", "camera") if name not in row.cells]:
            raise InputError(f"{missing[0]} is empty.")
        site_name, name = row.cells["site"], row.cells["camera"]
        site = self._sites.setdefault(site_name.lower(), Site(name=site_name))
        camera = self._cameras.setdefault(name.lower(), Camera(name=name))
        is_new = camera.pk is None
        site_changed = self._update(site, _values(row, SITE_COLUMNS), row.line)
        if site.latitude is None or site.longitude is None:
            raise InputError(f"{site} needs a latitude and a longitude.")
        changed = self._update(camera, _values(row, CAMERA_COLUMNS) | {"site_id": site.pk}, row.line)
        self.outcomes.setdefault(
            name.lower(), "added" if is_new else "changed" if changed or site_changed else "unchanged"
        )

    def _update(self, record: Site | Camera, values: dict[str, Any], line: int) -> bool:
        for column, value in values.items():
            first_line, first = self._stated.setdefault((type(record), record.name.lower(), column), (line, value))
            if first_line != line and first != value:
                raise InputError(f"{record} has another {column.removesuffix('_id')} on line {first_line}.")
        if record.pk and all(getattr(record, column) == value for column, value in values.items()):
            return False
        for column, value in values.items():
            setattr(record, column, value)
        try:
            record.clean_fields(exclude=["site"])
        except ValidationError as error:
            column, messages = next(iter(error.message_dict.items()))
            raise InputError(f"{column} is {getattr(record, column)!r}. {messages[0]}") from error
        record.save()
        return True


def _values(row: Row, columns: tuple[str, ...]) -> dict[str, Any]:
    decimal_marks = {".", ","} & set(row.cells.get("latitude", "") + row.cells.get("longitude", ""))
    return {
        column: find_zone(cell).key if column == "timezone" else _number(column, cell, decimal_marks)
        for column in columns
        if (cell := row.cells.get(column))
    }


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
