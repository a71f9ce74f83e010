"""Adds and updates sites, cameras and their connections from the rows of a list or a form: all of them or none."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.changes import Changes, Record, check
from plumewatch.apps.fleet.connections import configure
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.core.tables import CellError, Row

FAULTS_SHOWN, MOST_ROWS = 20, 20_000


@dataclass
class Outcome:
    line: int
    site: str
    camera: str
    source: str = ""
    result: str = "faulty"
    """Or `added`, `changed` or `unchanged`."""
    error: str = ""
    notes: list[str] = field(default_factory=list)
    """What the person may not expect of this row."""


@dataclass
class Report:
    rows: list[Outcome] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Headings that it does not know, one of which may be misspelt."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(row.result for row in self.rows)

    @property
    def summary(self) -> str:
        counts = self.counts
        return f"Cameras: {', '.join(f'{counts[result]} {result}' for result in ('added', 'changed', 'unchanged'))}."

    @property
    def notes(self) -> list[str]:
        return _first_few([f"Line {row.line}: {note}" for row in self.rows for note in row.notes])

    def raise_faults(self) -> None:
        if faults := [f"Line {row.line}: {row.error}" for row in self.rows if row.error]:
            raise InputError("\n".join(["Nothing was imported.", *_first_few(faults)]))


def import_fleet(rows: Iterable[Row], *, user: User | None = None, preview: bool = False) -> Report:
    """Nothing is written if any row is faulty, or for a `preview`. An empty cell leaves a stored value as it is."""
    listed, report = list(islice(rows, MOST_ROWS + 1)), Report()
    if not 0 < len(listed) <= MOST_ROWS:
        raise InputError(f"The file lists over {MOST_ROWS:,} cameras." if listed else "The file lists no cameras.")
    report.ignored = list(dict.fromkeys(heading for row in listed for heading in row.ignored))
    fleet, by_camera, by_site = _Fleet(listed), dict[int, Outcome](), dict[int, Outcome]()
    for row in listed:
        outcome = Outcome(row.line, row.cells.get("site", ""), row.cells.get("camera", ""))
        report.rows.append(outcome)
        try:
            camera, outcome.result = fleet.add(row, outcome.notes)
        except InputError as error:
            outcome.error = str(error)
            continue
        outcome.source = camera.connection.source
        by_camera.setdefault(camera.pk, outcome)
        by_site.setdefault(camera.site_id, outcome)
    if report.counts["faulty"]:
        return report
    for view in fleet.changes.settle():
        outcome = by_camera.get(view.camera_id) or by_site[view.camera.site_id]
        outcome.notes.append(_("%(view)s is then no longer calibrated.") % {"view": view})
    if not preview and (changed := [row.camera for row in report.rows if row.result != "unchanged"]):
        fleet.changes.save(user=user, summary=f"{report.summary} {', '.join(changed[:FAULTS_SHOWN])}")
    return report


def save_camera(
    row: Row, *, user: User, camera: Camera | None = None, is_new: bool = False, ask_first: bool = False
) -> tuple[Camera, bool]:
    """The camera, and whether it was added. With a `camera`, the row holds only what changes, perhaps its name."""
    if camera:
        row = Row(row.line, {"site": camera.site.name, "camera": camera.name} | row.cells, row.cleared)
    fleet = _Fleet([row], also=camera)
    name = row.cells.get("camera", "")
    namesake = fleet.cameras.get(name.lower())
    if namesake and (is_new or (camera and namesake != camera)):
        if namesake.archived_at:
            raise ConflictError(_("An archived camera has that name. Bring it back, or rename it."))
        raise ConflictError(_("There is already a camera with that name."))
    if camera:
        fleet.rename(camera.name, name)
    saved, result = fleet.add(row)
    fleet.changes.save(user=user, ask_first=ask_first)
    return saved, result == "added"


class _Fleet:
    """The records that some rows name, as the rows so far leave them."""

    def __init__(self, rows: list[Row], also: Camera | None = None) -> None:
        self.changes = Changes()
        wanted = _named(Camera, {row.cells.get("camera", "") for row in rows} | ({also.name} if also else set()))
        cameras = Camera.objects.select_related("site", "connection").in_bulk(wanted).values()
        sites = {camera.site_id: camera.site for camera in cameras}
        sites |= Site.objects.in_bulk(_named(Site, {row.cells.get("site", "") for row in rows}) - sites.keys())
        for camera in cameras:
            camera.site = sites[camera.site_id]
        self.cameras = {camera.name.lower(): camera for camera in cameras}
        self._sites = {site.name.lower(): site for site in sites.values()}
        logins = Connection.objects.filter(source=Source.FTP).values_list("username", "camera__name")
        self._accounts = {(username or name).lower(): name.lower() for username, name in logins}
        self._stated: dict[tuple[int, str], tuple[int, object]] = {}

    def rename(self, old: str, new: str) -> None:
        camera = self.cameras[new.lower()] = self.cameras.pop(old.lower())
        self._accounts = {key: new.lower() if name == old.lower() else name for key, name in self._accounts.items()}
        _check_name(camera, "camera", new)
        self.changes.set(camera, {"name": new})

    def add(self, row: Row, notes: list[str] | None = None) -> tuple[Camera, str]:
        """`notes` is for a list, which is often imported again long after it was written."""
        if missing := [name for name in ("site", "camera") if name not in row.cells]:
            raise CellError(missing[0], _("It is empty."))
        site_name, name = row.cells["site"], row.cells["camera"]
        site = self._sites.get(site_name.lower()) or self._sites.setdefault(site_name.lower(), Site(name=site_name))
        camera = self.cameras.get(name.lower()) or self.cameras.setdefault(name.lower(), Camera(name=name, site=site))
        is_new = camera._state.adding and not hasattr(camera, "connection")
        _check_name(site, "site", site_name)
        _check_name(camera, "camera", name)

        is_changed = self._set(site, site.name, columns.values(row, columns.SITE), row.line)
        if not site.place:
            lacking = "latitude" if site.latitude is None else "longitude"
            raise CellError(lacking, _("%(site)s needs a latitude and a longitude.") % {"site": site})
        values = columns.values(row, columns.CAMERA) | {"site": site}
        if notes is not None:
            notes += _spare_calibration(camera, values)
            notes += [_("It is archived, and stays so.")] * bool(camera.archived_at)
        is_changed |= self._set(camera, camera.name, values, row.line)

        if not hasattr(camera, "connection"):
            camera.connection = Connection(camera=camera)
        is_changed |= self._set(camera.connection, camera.name, configure(camera.connection, row), row.line)
        account = camera.connection.ftp_account
        if camera.connection.source == Source.FTP and self._accounts.setdefault(account, name.lower()) != name.lower():
            raise CellError("username", _("Another camera already has the FTP user name '%s'.") % account)
        return camera, "added" if is_new else "changed" if is_changed else "unchanged"

    def _set(self, record: Record, name: str, values: dict[str, Any], line: int) -> bool:
        for column, value in values.items():
            first_line, first = self._stated.setdefault((id(record), column), (line, value))
            if first != value:
                raise InputError(f"{name} has another {column.removeprefix('encrypted_')} on line {first_line}.")
        return self.changes.set(record, values)


def _named(model: type[Site] | type[Camera], names: set[str]) -> set[int]:
    """Compared here, since SQLite ignores the case of English letters only."""
    wanted = {name.lower() for name in names}
    return {pk for pk, name in model.objects.values_list("pk", "name") if name.lower() in wanted}


def _check_name(record: Site | Camera, column: str, name: str) -> None:
    try:
        check(record, "name", name)
    except CellError as error:
        raise CellError(column, error.reason) from error


def _spare_calibration(camera: Camera, values: dict[str, Any]) -> list[str]:
    """Takes out the rough angles that the camera was first listed with, and says so."""
    rough = {name: angle for name, angle in camera.before_calibration.items() if values.get(name) == angle}
    text = _("It keeps the %(column)s that it was calibrated to, %(angle)s.")
    return [
        text % {"column": name, "angle": getattr(camera, name)}
        for name in rough
        if values.pop(name, None) not in (None, getattr(camera, name))
    ]


def _first_few(lines: list[str]) -> list[str]:
    return lines[:FAULTS_SHOWN] + [f"... and {len(lines) - FAULTS_SHOWN} more."] * (len(lines) > FAULTS_SHOWN)
