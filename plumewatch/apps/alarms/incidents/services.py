"""What people do to an incident."""

from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import OVER_STAGES, VERDICT_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.incidents.proximity import SAME_FIRE_WITHIN_M, open_fire_at
from plumewatch.apps.alarms.incidents.state import record_state, refresh, unplace
from plumewatch.apps.alarms.models import REPEAT_WITHIN, SEEN_LATELY, Alarm, State
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.audit.services import log
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import notify
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError, NeedsConfirmationError, NotAllowedError
from plumewatch.vision.geometry.association import locate
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import decimal
from plumewatch.web.filters import distance

RECENT_ENTRIES = 20
EDITABLE = {"owner": gettext_lazy("owner"), "reference": gettext_lazy("reference"), "state": gettext_lazy("state")}


@alarms_lock()
def report(*, place: Place, user: User, note: str = "", ask_first: bool = False) -> Incident:
    """A fire that was phoned in. Alarms that point at it will join it."""
    detail = f"{decimal(place)} {note}".strip()
    repeats = Incident.objects.filter(entries__in=_just_logged(Action.REPORTED, detail, user))
    if earlier := repeats.exclude(state=Stage.CLOSED).first():
        return earlier.merged_into or earlier
    if ask_first and (known := open_fire_at(place, user.scope)):
        raise NeedsConfirmationError(_doubt_about_report(known, place))
    incident = Incident.objects.create(is_reported=True, owner=user, method=Method.PINNED, **place._asdict())
    log(Action.REPORTED, detail, user=user, incident=incident)
    notify(Event.RAISED, incident)
    return incident


@alarms_lock()
def update(*, incident_id: int, user: User, ask_first: bool = False, **changes: Any) -> Incident:
    """Of `owner`, `reference` and `state`. Any state that follows verdicts reopens the incident.

    With `seen_owner` and the like, a value that has changed since the person saw it is not overwritten.
    """
    incident = current(incident_id)
    _check_unchanged(incident, changes)
    if changes.get("state") in OVER_STAGES and changes["state"] != incident.state:
        _check_may_end(incident, user)
        if ask_first:
            _ask_if_ringing(incident, Stage(changes["state"]))
    for name in ("owner", "reference"):
        if name in changes and changes[name] != getattr(incident, name):
            setattr(incident, name, changes[name])
            log(Action(name), changes[name] or _("None"), user=user, incident=incident)
    before, incident.state = incident.state, changes.get("state", incident.state)
    refresh(incident)
    record_state(incident, before, user)
    if incident.state != before:
        if incident.state in OVER_STAGES:
            # Smoke that grows from here is a flare-up, and rings again.
            incident.alarms.update(base_area=(F("x1") - F("x0")) * (F("y1") - F("y0")))
        if incident.state not in VERDICT_STAGES:
            notify(Event(incident.state), incident)
    return incident


@alarms_lock()
def pin(*, incident_id: int, place: Place, user: User) -> Incident:
    incident = current(incident_id)
    if (incident.method, incident.place) != (Method.PINNED, place):
        unplace(incident)
        incident.method, (incident.latitude, incident.longitude) = Method.PINNED, place
        incident.removed_pin_latitude = incident.removed_pin_longitude = None
        log(Action.PLACED, f"{decimal(place)} ({Method.PINNED.label})", user=user, incident=incident)
        refresh(incident)
    return incident


@alarms_lock()
def remove_pin(*, incident_id: int, user: User, ask_first: bool = False) -> Incident:
    """The bearings decide again. The pin is kept, so that it can be put back."""
    incident = current(incident_id)
    if incident.method != Method.PINNED or not (place := incident.place):
        return incident
    if ask_first:
        _ask_if_position_changes(incident, place)
    incident.removed_pin_latitude, incident.removed_pin_longitude = place
    unplace(incident)
    log(Action.REMOVED, _("The pin at %(place)s") % {"place": decimal(place)}, user=user, incident=incident)
    refresh(incident)
    return incident


@alarms_lock()
def restore_pin(*, incident_id: int, user: User) -> Incident:
    incident = current(incident_id)
    if incident.method == Method.PINNED or not incident.removed_pin:
        raise ConflictError(_("There is no removed pin to put back."))
    return pin(incident_id=incident_id, place=incident.removed_pin, user=user)


@alarms_lock()
def split(*, incident_id: int, alarms: list[Alarm], user: User) -> Incident:
    """Move some alarms to an incident of their own, which is returned. The two never join again by themselves."""
    incident = current(incident_id)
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
        refresh(one, was_split=True)
    return new


@alarms_lock()
def add_note(*, incident_id: int, text: str, user: User) -> Incident:
    incident = Incident.objects.get(pk=incident_id)
    if not _just_logged(Action.NOTE, text, user).filter(incident=incident).exists():
        log(Action.NOTE, text, user=user, incident=incident)
    return incident


def current(incident_id: int) -> Incident:
    """Call it inside `alarms_lock`."""
    incident = Incident.objects.get(pk=incident_id)
    if incident.state == Stage.MERGED:
        raise ConflictError(_("%(one)s is now part of %(other)s.") % {"one": incident, "other": incident.merged_into})
    return incident


def _check_may_end(incident: Incident, user: User) -> None:
    """Someone who is limited to some sites cannot see whether the others' smoke has stopped."""
    burning = incident.alarms.filter(
        Q(state=State.OPEN) | Q(state=State.CONFIRMED, heard_at__gte=timezone.now() - SEEN_LATELY)
    )
    if burning.count() > user.scope.of(burning).count():
        raise NotAllowedError(_("A site that is not yours still sees this fire, so you cannot end it."))


def _check_unchanged(incident: Incident, changes: dict[str, Any]) -> None:
    for name, label in EDITABLE.items():
        value = getattr(incident, name)
        seen = changes.get(f"seen_{name}", value)
        # The verdicts move the state by themselves, which must not hold up a dispatch.
        is_by_verdicts = name == "state" and {seen, value} <= set(VERDICT_STAGES)
        if changes.get(name, value) == value or str(seen or "") == str(value or "") or is_by_verdicts:
            continue
        shown = incident.get_state_display() if name == "state" else value or _("None")
        fault = _("Someone has just changed the %(field)s to “%(value)s”, so nothing was saved. Look again.")
        raise ConflictError(fault % {"field": label, "value": shown})


def _ask_if_ringing(incident: Incident, state: Stage) -> None:
    if count := incident.alarms.filter(state=State.OPEN).count():
        question = ngettext(
            "%(count)s of its alarms still needs a verdict, and stays in the queue. Mark it “%(state)s” anyway?",
            "%(count)s of its alarms still need a verdict, and stay in the queue. Mark it “%(state)s” anyway?",
            count,
        )
        raise NeedsConfirmationError(question % {"count": count, "state": state.label})


def _ask_if_position_changes(incident: Incident, place: Place) -> None:
    if not (fix := locate([alarm.sighting.sight for alarm in incident.live_alarms() if alarm.sighting])):
        raise NeedsConfirmationError(_("Without its pin, this fire has no position. Remove the pin anyway?"))
    if (moved_m := place.towards(fix.place)[1]) > SAME_FIRE_WITHIN_M:
        question = _("Without its pin, the bearings put this fire %(distance)s away. Remove the pin anyway?")
        raise NeedsConfirmationError(question % {"distance": distance(moved_m)})


def _doubt_about_report(known: Incident, place: Place) -> str:
    if known.place and not known.is_position_stale:
        doubt = _("%(incident)s is already open, %(distance)s from here.")
        doubt %= {"incident": known, "distance": distance(known.place.towards(place)[1])}
    else:
        doubt = _("%(incident)s is already open, and may well be here.") % {"incident": known}
    return f"{doubt} {_('Open a second incident anyway?')}"


def _just_logged(action: Action, detail: str, user: User) -> QuerySet[Entry]:
    """A double click, or a request that was sent again, must not act twice."""
    latest = Entry.objects.filter(user=user).order_by("-id").values("pk")[:RECENT_ENTRIES]
    return Entry.objects.filter(pk__in=latest, action=action, detail=detail, time__gte=timezone.now() - REPEAT_WITHIN)
