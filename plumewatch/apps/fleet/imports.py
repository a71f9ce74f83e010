"""Adds and updates sites, cameras, presets and connections from the rows of a list or a form: all of them or none."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import STEERED, Camera, Site, View
from plumewatch.apps.cameras.services import MOST_PRESETS
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.changes import Changes, Record, check
from plumewatch.apps.fleet.connections import configure
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.errors import ConflictError, InputError
from plumewatch.core.tables import CellError, Row, tidy

FAULTS_SHOWN, MOST_CAMERAS, MOST_ROWS = 20, 20_000, 100_000


@dataclass
class Outcome:
    line: int
    site: str
    camera: str
    preset: str = ""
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
    cameras: dict[str, str] = field(default_factory=dict)
    """The result for each, over all its rows."""

    @property
    def counts(self) -> Counter[str]:
        """Of cameras, and of faulty rows."""
        return Counter([*self.cameras.values(), *(row.result for row in self.rows if row.error)])

    @property
    def summary(self) -> str:
        kinds = {"Cameras": self.counts, "Presets": Counter(row.result for row in self.rows if row.preset)}
        return " ".join(
            f"{kind}: {', '.join(f'{counts[result]} {result}' for result in ('added', 'changed', 'unchanged'))}."
            for kind, counts in kinds.items()
            if counts
        )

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
        raise InputError(f"The file has over {MOST_ROWS:,} rows." if listed else "The file lists no cameras.")
    if len({row.cells.get("camera", "").lower() for row in listed}) > MOST_CAMERAS:
        raise InputError(f"The file lists over {MOST_CAMERAS:,} cameras.")
    report.ignored = list(dict.fromkeys(heading for row in listed for heading in row.ignored))
    fleet, by_camera, by_site = _Fleet(listed), dict[int, Outcome](), dict[int, Outcome]()
    by_preset = dict[tuple[int, str], Outcome]()
    for row in listed:
        outcome = Outcome(row.line, row.cells.get("site", ""), row.cells.get("camera", ""), columns.preset_of(row))
        report.rows.append(outcome)
        try:
            camera, outcome.result = fleet.add(row, outcome.notes)
        except InputError as error:
            outcome.error = str(error)
            continue
        outcome.site, outcome.source = camera.site.name, camera.connection.source
        is_same = outcome.result == report.cameras.get(camera.name, "unchanged") == "unchanged"
        report.cameras[camera.name] = "added" if camera._state.adding else "unchanged" if is_same else "changed"
        by_preset[camera.pk, outcome.preset] = outcome
        by_camera.setdefault(camera.pk, outcome)
        by_site.setdefault(camera.site_id, outcome)
    if report.counts["faulty"]:
        return report
    for view in fleet.changes.settle():
        own = by_preset.get((view.camera_id, view.preset))
        outcome = own or by_camera.get(view.camera_id) or by_site[view.camera.site_id]
        outcome.notes.append(_("%(view)s is then no longer calibrated.") % {"view": view})
    if not preview and (changed := [name for name, result in report.cameras.items() if result != "unchanged"]):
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
        self._names_sites = any("site" in row.cells for row in rows)
        named = _named(Site, {row.cells.get("site", "") for row in rows}) if self._names_sites else None
        sites = Site.objects.in_bulk(named) | sites
        for camera in cameras:
            camera.site = sites[camera.site_id]
        self.cameras = {camera.name.lower(): camera for camera in cameras}
        self._sites = {site.name.lower(): site for site in sites.values()}
        self._by_spot = {_spot(site.latitude, site.longitude): site for site in sites.values()}
        self._fovs, self._presets = defaultdict[str, set[str]](set), defaultdict[int, dict[str, View]](dict)
        for row in rows:
            self._fovs[row.cells.get("camera", "").lower()].add(row.cells.get("fov", ""))
        own_rows = (row for row in rows if "fov" in row.cells and "preset" not in row.cells)
        self._own_fovs = {row.cells.get("camera", "").lower(): row for row in own_rows}
        by_id = {camera.pk: camera for camera in cameras}
        if any("preset" in row.cells for row in rows):
            for view in View.objects.filter(camera__in=list(by_id), is_imported=False).exclude(preset=""):
                view.camera = by_id[view.camera_id]
                self._presets[id(view.camera)][columns.preset_of(Row(0, {"preset": tidy(view.preset)}))] = view
        logins = Connection.objects.filter(source=Source.FTP).values_list("username", "camera__name")
        self._accounts = {(username or name).lower(): name.lower() for username, name in logins}
        self._stated: dict[tuple[int, str], tuple[int, object]] = {}

    def rename(self, old: str, new: str) -> None:
        camera = self.cameras[new.lower()] = self.cameras.pop(old.lower())
        self._accounts = {key: new.lower() if name == old.lower() else name for key, name in self._accounts.items()}
        _check(camera, "name", new, "camera")
        self.changes.set(camera, {"name": new})

    def add(self, row: Row, notes: list[str] | None = None) -> tuple[Camera, str]:
        """`notes` is for a list, which is often imported again long after it was written."""
        if "camera" not in row.cells:
            raise CellError("camera", _("It is empty."))
        name, preset, of_site = row.cells["camera"], columns.preset_of(row), columns.values(row, columns.SITE)
        site = self._site_of(row, of_site, notes)
        camera = self.cameras.get(name.lower()) or self.cameras.setdefault(name.lower(), Camera(name=name, site=site))
        is_new = camera._state.adding and not hasattr(camera, "connection")
        _check(camera, "name", name, "camera")
        _check(site, "name", site.name, "site")

        is_changed = self._set(site, site.name, of_site, row.line)
        if not site.place:
            lacking = "latitude" if site.latitude is None else "longitude"
            raise CellError(lacking, _("%(site)s needs a latitude and a longitude.") % {"site": site})
        values = columns.values(row, columns.CAMERA) | {"site": site}
        aim = {column: values.pop(column) for column in columns.AIM if preset and column in values}
        # The camera's field of view comes first, wherever its row is, since a preset that has the same shares it.
        if preset and name.lower() in self._own_fovs:
            with suppress(CellError):
                values |= columns.values(self._own_fovs[name.lower()], ("fov",))
        elif camera._state.adding and aim.get("fov") and len(self._fovs[name.lower()]) == 1:
            values["fov"] = aim["fov"]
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
        if preset:
            view, is_new = self._view_of(camera, preset)
            if notes is not None:
                notes += _spare_calibration(view, aim)
                is_retired = not (view.is_watched or camera.archived_at)
                notes += [_("This preset is retired, until it sends a picture.")] * is_retired
            is_changed |= self._set(view, str(view), aim, row.line)
        return camera, "added" if is_new else "changed" if is_changed else "unchanged"

    def _site_of(self, row: Row, values: dict[str, Any], notes: list[str] | None) -> Site:
        """In a list that names no sites, as Pyronear's, cameras in one spot share the site that is there.

        Only the camera that it is named after speaks for it, so the others' `values` are emptied.
        """
        if name := row.cells.get("site"):
            return self._sites.get(name.lower()) or self._sites.setdefault(name.lower(), Site(name=name))
        name, spot = row.cells["camera"], _spot(values.get("latitude"), values.get("longitude"))
        if camera := self.cameras.get(name.lower()):
            site = camera.site
            if spot == _spot(site.latitude, site.longitude) and not self._names_sites and site.name != camera.name:
                values.clear()
            return site
        if self._names_sites or notes is None:
            raise CellError("site", _("It is empty."))
        if spot and spot in self._by_spot:
            values.clear()
            return self._by_spot[spot]
        if name.lower() in self._sites:
            raise CellError("site", _("A site named %s stands elsewhere. Add a column for the site.") % name)
        site = self._sites[name.lower()] = self._by_spot[spot] = Site(name=name)
        notes.append(_("The list names no site, so a new one is named after this camera."))
        return site

    def _view_of(self, camera: Camera, preset: str) -> tuple[View, bool]:
        """And whether it is new."""
        views = self._presets[id(camera)]
        if preset in views:
            return views[preset], False
        if preset == STEERED:
            raise CellError("preset", _("That name is kept for pictures taken while an operator steers."))
        if len(views) >= MOST_PRESETS:
            raise CellError("preset", _("A camera may have up to %s presets.") % MOST_PRESETS)
        is_archived = bool(camera.archived_at)
        view = View(camera=camera, preset=preset, is_watched=not is_archived, was_watched=is_archived)
        _check(view, "preset", preset, "preset")
        return views.setdefault(preset, view), True

    def _set(self, record: Record, name: str, values: dict[str, Any], line: int) -> bool:
        for column, value in values.items():
            first_line, first = self._stated.setdefault((id(record), column), (line, value))
            if first != value:
                is_unnamed = column == "azimuth" and isinstance(record, Camera)
                hint = " If these rows are its presets, name each in a column headed preset." * is_unnamed
                raise InputError(f"{name} has another {column.removeprefix('encrypted_')} on line {first_line}.{hint}")
        return self.changes.set(record, values)


def _named(model: type[Site] | type[Camera], names: set[str]) -> set[int]:
    """Compared here, since SQLite ignores the case of English letters only."""
    wanted = {name.lower() for name in names}
    return {pk for pk, name in model.objects.values_list("pk", "name") if name.lower() in wanted}


def _spot(latitude: float | None, longitude: float | None) -> tuple[float, float] | None:
    """To about ten metres."""
    return None if latitude is None or longitude is None else (round(latitude, 4), round(longitude, 4))


def _check(record: Record, name: str, value: str, column: str) -> None:
    try:
        check(record, name, value)
    except CellError as error:
        raise CellError(column, error.reason) from error


def _spare_calibration(record: Camera | View, values: dict[str, Any]) -> list[str]:
    """Takes out the rough angles that it was first listed with, and says so."""
    rough = {name: angle for name, angle in record.before_calibration.items() if values.get(name) == angle}
    in_use = {"azimuth": record.azimuth, "fov": getattr(record, "field_of_view", record.fov)}
    text = _("It keeps the %(column)s that it was calibrated to, %(angle)s.")
    return [
        text % {"column": name, "angle": in_use[name]}
        for name in rough
        if values.pop(name, None) not in (None, in_use[name])
    ]


def _first_few(lines: list[str]) -> list[str]:
    return lines[:FAULTS_SHOWN] + [f"... and {len(lines) - FAULTS_SHOWN} more."] * (len(lines) > FAULTS_SHOWN)
