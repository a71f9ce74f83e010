"""Every change to a site, a camera, a view or a connection, whether from a form, a list, the API or calibration.

Changes are checked and gathered in memory, and then written in one short transaction: on SQLite no frame can be
stored while that lasts.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import F
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.audit.changes import Withheld, differences
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.audit.services import log
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet.columns import AIM
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, NeedsConfirmationError
from plumewatch.core.tables import CellError
from plumewatch.vision.geometry.earth import Place
from plumewatch.web.filters import distance

Record = Site | Camera | View | Connection
AFFECTS_BEARINGS = {"latitude", "longitude", "elevation_m", "site", *AIM, "tilt", "roll", "pose_error"}
UNLOGGED = {"encrypted_url", "read_until_ns", "landmarks", "before_calibration"}
SAME_SPOT_M = 10
"""Rounding a position to four decimals moves it less than this."""
ASKED_FROM_M = 1000


@dataclass
class _Change:
    record: Any
    before: dict[str, Any] = field(default_factory=dict)
    """The old values of the fields that differ."""

    def old(self, name: str) -> Any:
        return self.before.get(name, getattr(self.record, name))

    @property
    def after(self) -> dict[str, Any]:
        return {name: getattr(self.record, name) for name in self.before}

    @property
    def old_place(self) -> Place | None:
        """Of a site."""
        return Site(latitude=self.old("latitude"), longitude=self.old("longitude")).place


class Changes:
    def __init__(self) -> None:
        self._changes: dict[tuple[type, int], _Change] = {}
        self._calibrated: set[int] = set()

    def set(self, record: Record, values: dict[str, Any]) -> bool:
        """Whether any of the values is new. A record that is not stored yet will be added."""
        if isinstance(record, Site):
            return self._set_site(record, dict(values))
        if isinstance(record, Camera):
            return self._set_aimed(record, values)
        if isinstance(record, View):
            return self._set_view(record, dict(values))
        return self._set(record, values)

    def calibrate(self, view: View, fitted: dict[str, Any]) -> None:
        """Keeps the rough angles too, so that a list which still has them does not bring them back."""
        holder = view if view.preset else view.camera
        replaced = {"azimuth": view.heading, "fov": view.field_of_view} | holder.before_calibration
        self.set(view, fitted)
        self.set(holder, {"before_calibration": replaced})

    def settle(self) -> list[View]:
        """Adds what follows from the changes. Gives the views whose calibration no longer holds."""
        for change in self._of(Camera):
            connection = getattr(change.record, "connection", None)
            # An FTP camera goes on signing in under its old name.
            if "name" in change.before and connection and connection.source == Source.FTP and not connection.username:
                self._set(connection, {"username": change.old("name")})
        outdated = {view.pk: view for view in self._outdate_calibrations()}
        return list(outdated.values())

    def save(self, *, user: User | None, how: str = "", summary: str = "", ask_first: bool = False) -> None:
        """The audit log gets each record's old and new values, and a `summary` in place of each added record."""
        outdated = self.settle()
        if ask_first and (doubts := list(self._doubts(outdated))):
            raise NeedsConfirmationError(" ".join([*doubts, _("Save all the same?")]))
        lines = [*self._log_lines(how, with_added=not summary), *[(Action.CHANGED, summary)] * bool(summary)]
        entries = [Entry(action=action, detail=detail, user=user) for action, detail in lines[:-1]]
        restarted = [one.record.pk for one in self._of(Connection)]
        restarted += [one.record.pk for one in self._of(Camera) if one.before.keys() & {"name", "fov"}]
        aimed = [one.record for one in self._changes.values() if one.before.keys() & AFFECTS_BEARINGS]
        aimed = [record for record in aimed if not record._state.adding]
        try:
            with alarms_lock():
                for model in (Site, Camera, View, Connection):
                    self._write(model)
                Connection.objects.filter(pk__in=set(restarted)).update(revision=F("revision") + 1)
                Entry.objects.bulk_create(entries)
                # Only this one tells the consoles, which would otherwise refresh once for each row of a list.
                for action, detail in lines[-1:]:
                    log(action, detail, user=user)
                update_bearings(View.objects.filter(camera__site__in={_site_id(record) for record in aimed}))
        except IntegrityError as error:
            raise ConflictError(_("Someone has just changed the same sites or cameras. Try again.")) from error

    def _set_site(self, site: Site, values: dict[str, Any]) -> bool:
        # A dataset's site has UTC for want of a position.
        is_first_placed = not site.place and site.timezone == "UTC" and values.get("latitude") is not None
        zone = values.pop("timezone", "" if is_first_placed else None)
        is_changed = self._set(site, values)
        # Exports show the zone in use. Sending that back must not stop it following the position.
        if zone is not None and (site._state.adding or zone != site.zone.key):
            is_changed |= self._set(site, {"timezone": zone})
        return is_changed

    def _set_aimed(self, record: Camera | View, values: dict[str, Any]) -> bool:
        turned = {name for name in AIM if name in values and values[name] != getattr(record, name)}
        still_replaced = {name: angle for name, angle in record.before_calibration.items() if name not in turned}
        return self._set(record, {"before_calibration": still_replaced} | values)

    def _set_view(self, view: View, values: dict[str, Any]) -> bool:
        if values.get("is_watched") and view.camera.archived_at:
            raise CellError("is_watched", _("Its camera is archived. Bring the camera back first."))
        if "pose_error" in values:
            self._calibrated.add(view.pk)
        elif values.get("fov") is not None and values["fov"] == view.field_of_view:
            del values["fov"]
        aim = {} if view.preset else {name: values.pop(name) for name in AIM if name in values}
        return self._set_aimed(view.camera, aim) | self._set_aimed(view, values)

    def _set(self, record: Record, values: dict[str, Any]) -> bool:
        key = type(record), id(record) if record._state.adding else record.pk
        change = self._changes.get(key) or _Change(record)
        fresh = {name: value for name, value in values.items() if getattr(change.record, name) != value}
        for name, value in fresh.items():
            check(record, name, value)
        for name, value in fresh.items():
            change.before.setdefault(name, getattr(change.record, name))
            setattr(change.record, name, value)
        if fresh or record._state.adding:
            self._changes[key] = change
        return bool(fresh)

    def _of(self, model: type[Record]) -> list[_Change]:
        """The changes to stored records of one kind."""
        return [one for (kind, _pk), one in self._changes.items() if kind is model and not one.record._state.adding]

    def _outdate_calibrations(self) -> Iterator[View]:
        """A calibration holds for one spot and one aim. Its landmarks stay, so that it can be fitted again."""
        sites, cameras, views = ({one.record.pk: one for one in self._of(model)} for model in (Site, Camera, View))
        calibrated = View.objects.exclude(pose_error=None).exclude(pk__in=self._calibrated)
        calibrated = calibrated.select_related("camera__site")
        for lookup, changed in (("camera__site__in", sites), ("camera__in", cameras), ("pk__in", views)):
            for view in calibrated.filter(**{lookup: list(changed)}):
                stood = view.camera.site
                camera = cameras[view.camera_id].record if view.camera_id in cameras else view.camera
                stands = sites[camera.site_id].record if camera.site_id in sites else camera.site
                aimed = views[view.pk].record if view.pk in views else view
                stored_aim, aimed.camera = (view.heading, view.field_of_view), camera
                if _is_elsewhere(stood, stands, counts_height=view.tilt is not None):
                    self._set(aimed, {"pose_error": None, "tilt": None})
                elif stored_aim != (aimed.heading, aimed.field_of_view):
                    self._set(aimed, {"pose_error": None})
                else:
                    continue
                yield aimed

    def _doubts(self, outdated: list[View]) -> Iterator[str]:
        for change in self._of(Site):
            site, stood = change.record, change.old_place
            if stood and site.place and (metres := stood.towards(site.place)[1]) >= ASKED_FROM_M:
                moved = {"site": site, "distance": distance(metres)}
                yield _("This moves the site %(site)s by %(distance)s, with all its cameras.") % moved
        if outdated:
            one, many = "%(view)s will no longer be calibrated.", "%(count)s views will no longer be calibrated."
            yield ngettext(one, many, len(outdated)) % {"view": outdated[0], "count": len(outdated)}

    def _log_lines(self, how: str, *, with_added: bool) -> Iterator[tuple[Action, str]]:
        for change in self._changes.values():
            subject = change.record.camera if isinstance(change.record, Connection) else change.record
            named = f"{subject._meta.verbose_name}: {subject}"
            if subject._state.adding:
                if with_added and subject is change.record:
                    yield Action.ADDED, named
            elif spelt := differences(_logged(change.before), _logged(change.after)):
                yield Action.CHANGED, f"{named} ({f'{how}; ' if how else ''}{spelt})"

    def _write(self, model: Any) -> None:
        """Only the fields that differ, since a colleague or a frame may have changed others since they were read."""
        by_fields = defaultdict(list)
        for change in self._of(model):
            by_fields[frozenset(change.before)].append(change.record)
        records = [one.record for (kind, _pk), one in self._changes.items() if kind is model]
        model._base_manager.bulk_create([record for record in records if record._state.adding])
        for names, changed in by_fields.items():
            # As an upsert: `bulk_update` builds a CASE for every row, which takes many times as long.
            model._base_manager.bulk_create(changed, update_conflicts=True, update_fields=names, unique_fields=["pk"])


def check(record: Record, name: str, value: Any) -> None:
    model_field: Any = record._meta.get_field(name)
    try:
        model_field.run_validators(value)
    except ValidationError as error:
        raise CellError(name, f"{value!r} is refused. {error.messages[0]}") from error


def _is_elsewhere(stood: Site, stands: Site, *, counts_height: bool) -> bool:
    if not (stood.place and stands.place):
        return stood.place != stands.place
    if stood.elevation_m is None or stands.elevation_m is None:
        is_raised = stood.elevation_m != stands.elevation_m
    else:
        is_raised = abs(stands.elevation_m - stood.elevation_m) > SAME_SPOT_M
    return (counts_height and is_raised) or stood.place.towards(stands.place)[1] > SAME_SPOT_M


def _site_id(record: Any) -> int:
    site: Site = record if isinstance(record, Site) else getattr(record, "camera", record).site
    return site.pk


def _logged(values: dict[str, Any]) -> dict[str, object]:
    """By their names in the log. The address is there as pages show it, without its secrets."""
    shown = {name: Withheld(value) if name == "encrypted_password" else value for name, value in values.items()}
    return {
        re.sub("^(shown|encrypted)_", "", name).replace("_", " "): shown[name] for name in shown if name not in UNLOGGED
    }
