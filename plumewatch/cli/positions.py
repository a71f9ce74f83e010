"""Where recorded footage was filmed, which tells its night from its day."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from plumewatch.core.errors import InputError
from plumewatch.core.zones import find_zone, zone_at
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import parse_place
from plumewatch.vision.recordings.sources import Located, camera_list_near, is_named_for


class Listed(NamedTuple):
    camera: str
    place: Place
    zone: str | None
    clock_zone: str | None


@dataclass(frozen=True)
class Positions:
    """What the options say, or else the camera list in or beside each path."""

    given: Place | None
    zone: str | None

    @classmethod
    def of(cls, position: str = "", zone: str = "") -> "Positions":
        return cls(parse_place(position) if position else None, zone or None)

    def place_of(self, path: Path, view: str) -> Place | None:
        return self.given or next((one.place for one in _rows_for(path, view)), None)

    def locate(self, path: Path, view: str) -> Located:
        zone = self.zone_of(path, view)
        clock_zone = self.zone or next((one.clock_zone for one in _rows_for(path, view)), None) or zone
        return Located(self.place_of(path, view), find_zone(zone), find_zone(clock_zone))

    def zone_of(self, path: Path, view: str = "") -> str:
        """The one that is named, or else that of the position. With no view, the whole list's if it has only one."""
        if self.zone:
            return self.zone
        rows = _rows_for(path, view)[:1] if view else _listed(path)
        places = [self.given] if self.given else [one.place for one in rows]
        zones = {one.zone for one in rows if one.zone} or {zone_at(*place[:2]).key for place in places}
        return zones.pop() if len(zones) == 1 else "UTC"


def _rows_for(path: Path, view: str) -> Sequence[Listed]:
    """The best match first, by the view's name or a folder's. A list of one position is for all footage beside it."""
    rows = sorted(_listed(path), key=lambda one: -len(one.camera))
    named = [one for name in reversed(view.split("/")) for one in rows if is_named_for(name, one.camera)]
    return named or (rows if len({one.place for one in rows}) == 1 else [])


@functools.cache
def _listed(path: Path) -> list[Listed]:
    if not (file := camera_list_near(path)):
        return []
    from plumewatch.apps.fleet import columns
    from plumewatch.core.tables import read_table

    listed, sites, line = [], dict[str, dict[str, Any]](), ""
    try:
        columns.check_size(file.stat().st_size)
        for row in read_table(file.read_bytes(), columns.LAYOUT):
            line = f", line {row.line}"
            # A site's position need only stand on its first row.
            site = sites.setdefault(row.cells.get("site", "").lower(), {})
            site |= columns.values(row, ("latitude", "longitude", "timezone"))
            if not {"latitude", "longitude"} <= site.keys():
                raise InputError("A latitude and a longitude are needed.")
            place = parse_place(f"{site['latitude']:f} {site['longitude']:f}")
            clock_zone = columns.values(row, ("clock_timezone",)).get("clock_timezone")
            listed.append(Listed(row.cells.get("camera", ""), place, site.get("timezone"), clock_zone))
            line = ""
    except InputError as error:
        raise InputError(f"{file}{line}: {error}") from error
    return listed
