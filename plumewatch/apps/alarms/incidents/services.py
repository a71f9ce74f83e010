"""What people do to an incident."""

from datetime import timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import OVER_STAGES, VERDICT_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.incidents.state import absorb, refresh, unplace
from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import correct, notify
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError, NotAllowedError
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import decimal

SEEN_LATELY = timedelta(minutes=30)


@alarms_lock()
def report(*, place: Place, user: User, note: str = "") -> Incident:
    """A fire that was phoned in. Alarms that point at it will join it."""
    incident = Incident.objects.create(is_reported=True, owner=user, method=Method.PINNED, **place._asdict())
    log(Action.REPORTED, f"{decimal(place)} {note}".strip(), user=user, incident=incident)
    notify(Event.RAISED, incident)
    return incident


@alarms_lock()
def update(*, incident_id: int, user: User, **changes: Any) -> Incident:
    """Of `owner`, `reference` and `state`. Any state that follows verdicts reopens the incident."""
    incident = _current(incident_id)
    if changes.get("state") in OVER_STAGES:
        _check_may_end(incident, user)
    for name in ("owner", "reference"):
        if name in changes and changes[name] != getattr(incident, name):
            setattr(incident, name, changes[name])
            log(Action(name), changes[name] or _("None"), user=user, incident=incident)
    before, incident.state = incident.state, changes.get("state", incident.state)
    refresh(incident)
    if incident.state != before:
        log(Action.STATE, incident.get_state_display(), user=user, incident=incident)
        if incident.state in OVER_STAGES:
            # Smoke that grows from here is a flare-up, and rings again.
            incident.alarms.update(base_area=(F("x1") - F("x0")) * (F("y1") - F("y0")))
        elif before in OVER_STAGES and incident.is_open:
            correct([Event.CONTAINED, Event.CLOSED], Event.REOPENED, incident)
        if incident.state not in VERDICT_STAGES:
            notify(Event(incident.state), incident)
    return incident


@alarms_lock()
def pin(*, incident_id: int, place: Place | None, user: User) -> Incident:
    """With no place, the bearings decide again."""
    incident = _current(incident_id)
    unplace(incident)
    if place:
        incident.method, (incident.latitude, incident.longitude) = Method.PINNED, place
        log(Action.PLACED, f"{decimal(place)} ({Method.PINNED.label})", user=user, incident=incident)
    else:
        log(Action.UNDONE, Method.PINNED.label, user=user, incident=incident)
    refresh(incident)
    return incident


@alarms_lock()
def merge(*, incident_id: int, other: Incident, user: User) -> Incident:
    """The older of the two lives on."""
    if incident_id == other.pk:
        raise InputError(_("An incident cannot be merged with itself."))
    target, absorbed = (_current(pk) for pk in sorted([incident_id, other.pk]))
    absorb(target, absorbed, user)
    target.is_arranged = True
    refresh(target)
    return target


@alarms_lock()
def split(*, incident_id: int, alarms: list[Alarm], user: User) -> Incident:
    """Move some alarms to an incident of their own, which is returned. The two never join again by themselves."""
    incident = _current(incident_id)
    leaving = incident.alarms.filter(pk__in=[alarm.pk for alarm in alarms])
    if leaving.count() != len(set(alarms)):
        raise InputError(_("Only the incident's own alarms can be split off."))
    if leaving.count() == incident.alarms.count() and not incident.is_reported:
        raise InputError(_("At least one alarm must stay."))
    new = Incident.objects.create(is_arranged=True, owner=incident.owner)
    leaving.update(incident=new)
    incident.is_arranged = True
    for one in (incident, new):
        log(Action.SPLIT, f"{', '.join(map(str, alarms))}: {incident} → {new}", user=user, incident=one)
        refresh(one)
    return new


@alarms_lock()
def add_note(*, incident_id: int, text: str, user: User) -> Incident:
    incident = Incident.objects.get(pk=incident_id)
    log(Action.NOTE, text, user=user, incident=incident)
    return incident


def _check_may_end(incident: Incident, user: User) -> None:
    """Someone who is limited to some sites cannot see whether the others' smoke has stopped."""
    burning = incident.alarms.filter(
        Q(state=State.OPEN) | Q(state=State.CONFIRMED, heard_at__gte=timezone.now() - SEEN_LATELY)
    )
    if burning.count() > user.scope.of(burning).count():
        raise NotAllowedError(_("A site that is not yours still sees this fire, so you cannot end it."))


def _current(incident_id: int) -> Incident:
    incident = Incident.objects.get(pk=incident_id)
    if incident.state == Stage.MERGED:
        raise ConflictError(_("%(one)s is now part of %(other)s.") % {"one": incident, "other": incident.merged_into})
    return incident
