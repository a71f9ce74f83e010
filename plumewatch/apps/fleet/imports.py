"""Adds and updates sites, cameras and their connections from the rows of a list or a form: all of them or none."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.connections import configure
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import InputError
from plumewatch.core.tables import Row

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
        return (
            "Cameras: "
            + ", ".join(f"{self.counts[result]} {result}" for result in ("added", "changed", "unchanged"))
            + "."
        )

    def raise_faults(self) -> None:
        if faults := [f"Line {row.line}: {row.error}" for row in self.rows if row.error]:
            more = [f"... and {len(faults) - FAULTS_SHOWN} more."] * (len(faults) > FAULTS_SHOWN)
            raise InputError("\n".join(["Nothing was imported.", *faults[:FAULTS_SHOWN], *more]))


def import_fleet(rows: Iterable[Row], *, user: User | None = None, preview: bool = False) -> Report:
    """Nothing is kept if any row is faulty, or for a `preview`. An empty cell leaves a stored value as it is."""
    listed, report = list(islice(rows, MOST_ROWS + 1)), Report()
    if not 0 < len(listed) <= MOST_ROWS:
        raise InputError(f"The file lists over {MOST_ROWS:,} cameras." if listed else "The file lists no cameras.")
    report.ignored = list(dict.fromkeys(heading for row in listed for heading in row.ignored))
    with alarms_lock():
        fleet = _Fleet()
        for row in listed:
            outcome = Outcome(row.line, row.cells.get("site", ""), row.cells.get("camera", ""))
            try:
                outcome.result, outcome.source = fleet.add(row)
            except InputError as error:
                outcome.error = str(error)
            report.rows.append(outcome)
        if preview or report.counts["faulty"]:
            transaction.set_rollback(True)
        elif changed := [row.camera for row in report.rows if row.result != "unchanged"]:
            log(Action.CHANGED, f"{report.summary} {', '.join(changed[:FAULTS_SHOWN])}", user=user)
            update_bearings(View.objects.filter(camera__site__in=fleet.moved))
    return report


class _Fleet:
    def __init__(self) -> None:
        self.moved: set[int] = set()
        self._sites = {site.name.lower(): site for site in Site.objects.all()}
        self._cameras = {camera.name.lower(): camera for camera in Camera.objects.all()}
        self._connections = Connection.objects.in_bulk()
        self._accounts = {
            one.ftp_account: one.pk for one in Connection.objects.filter(source=Source.FTP).select_related("camera")
        }
        self._stated: dict[tuple[object, str, str], tuple[int, object]] = {}

    def add(self, row: Row) -> tuple[str, str]:
        if missing := [name for name in ("site", "camera") if name not in row.cells]:
            raise InputError(f"{missing[0]} is empty.")
        site_name, name = row.cells["site"], row.cells["camera"]
        site = self._sites.setdefault(site_name.lower(), Site(name=site_name))
        camera = self._cameras.setdefault(name.lower(), Camera(name=name))
        is_new = camera.pk is None
        changed = self._update(site, site.name, columns.values(row, columns.SITE), row.line)
        if site.latitude is None or site.longitude is None:
            raise InputError(f"{site} needs a latitude and a longitude.")
        changed |= self._update(
            camera, camera.name, columns.values(row, columns.CAMERA) | {"site_id": site.pk}, row.line
        )
        if changed and not is_new:
            self.moved.add(site.pk)
        connection = self._connections.setdefault(camera.pk, Connection(camera=camera))
        changed |= self._update(connection, camera.name, configure(connection, row), row.line)
        account = connection.ftp_account
        if connection.source == Source.FTP and self._accounts.setdefault(account, camera.pk) != camera.pk:
            raise InputError(f"Another camera already has the FTP user name '{account}'.")
        return "added" if is_new else "changed" if changed else "unchanged", connection.source

    def _update(self, record: Site | Camera | Connection, name: str, values: dict[str, Any], line: int) -> bool:
        for column, value in values.items():
            first_line, first = self._stated.setdefault((type(record), name.lower(), column), (line, value))
            if first_line != line and first != value:
                raise InputError(
                    f"{name} has another {column.removesuffix('_id').rpartition('encrypted_')[2]} on line {first_line}."
                )
        changes = {column: value for column, value in values.items() if getattr(record, column) != value}
        if isinstance(record, Connection) and changes:
            changes["revision"] = record.revision + 1
        if not (changes or record._state.adding):
            return False
        for column, value in changes.items():
            setattr(record, column, value)
        try:
            record.clean_fields(exclude=["site", "camera", "read_until_ns", "order", "steered_until"])
        except ValidationError as error:
            column, messages = next(iter(error.message_dict.items()))
            raise InputError(f"{column} is {getattr(record, column)!r}. {messages[0]}") from error
        record.save(update_fields=None if record._state.adding else list(changes))
        return bool(changes)
