"""Merging two incidents by hand, and taking that back."""

from typing import Any

from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import OVER_STAGES, Incident, Merge, Method
from plumewatch.apps.alarms.incidents.proximity import could_be_one, rough_place
from plumewatch.apps.alarms.incidents.services import current
from plumewatch.apps.alarms.incidents.state import POSITION, absorb, record_state, refresh
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.apps.notifications.models import Event
from plumewatch.apps.notifications.services import notify
from plumewatch.core.database import alarms_lock
from plumewatch.core.errors import ConflictError, InputError, NeedsConfirmationError, NotAllowedError
from plumewatch.web.filters import distance

FACTS = ("state", "owner_id", "reference", "is_reported", "is_arranged")


@alarms_lock()
def merge(*, incident_id: int, other: Incident, user: User, ask_first: bool = False) -> Incident:
    """The older of the two lives on."""
    if incident_id == other.pk:
        raise InputError(_("An incident cannot be merged with itself."))
    target, absorbed = (current(pk) for pk in sorted([incident_id, other.pk]))
    if ask_first and not could_be_one(target, absorbed):
        raise NeedsConfirmationError(_doubt(target, absorbed))
    record = Merge(
        target=target,
        other=absorbed,
        other_state=absorbed.state,
        alarms=list(absorbed.alarms.values_list("pk", flat=True)),
        absorbed=list(absorbed.absorbed.values_list("pk", flat=True)),
        before=_snapshot(target),
    )
    absorb(target, absorbed, user)
    target.is_arranged = True
    refresh(target)
    record.after = _snapshot(target)
    record.save()
    return target


@alarms_lock()
def unmerge(*, incident_id: int, other: Incident, user: User) -> Incident:
    """Both are as they were before, except for what people have changed since."""
    target = current(incident_id)
    record = target.last_merge
    if not record or not target.merges.filter(other=other).exists():
        raise ConflictError(
            _("Nobody has merged %(other)s into %(one)s, or that is undone already.") % _named(target, other)
        )
    if record.other != other:
        raise ConflictError(_("First undo the later merge, of %(other)s.") % {"other": record.other})
    other, state = record.other, target.state
    target.alarms.filter(pk__in=record.alarms).update(incident=other)
    target.absorbed.filter(pk__in=record.absorbed).update(merged_into=other)
    other.state, other.merged_into = record.other_state, None
    now = _snapshot(target)
    untouched = [name for name in FACTS if now[name] == record.after[name]]
    for name in [*untouched, *(POSITION if _pin(now) == _pin(record.after) else ())]:
        setattr(target, name, record.before[name])
    record.delete()
    for one in (target, other):
        log(Action.UNDONE, _("The merge of %(other)s into %(one)s") % _named(target, other), user=user, incident=one)
        refresh(one)
    if user.scope.of(Incident.objects.filter(pk__in=[target.pk, other.pk])).count() < 2:
        raise NotAllowedError(_("One of the two fires is not at your sites, so you cannot undo their merge."))
    record_state(target, state, user)
    if target.state in OVER_STAGES and state not in OVER_STAGES:
        notify(Event(target.state), target)
    return target


def _doubt(one: Incident, other: Incident) -> str:
    here, there = rough_place(one), rough_place(other)
    names = _named(one, other)
    if not here or not there or here == there:
        return _("No position or bearing shows that %(one)s and %(other)s are one fire. Merge them anyway?") % names
    names["distance"] = distance(here.towards(there)[1])
    if one.place and other.place:
        return _("%(one)s and %(other)s are %(distance)s apart. Merge them anyway?") % names
    question = _("%(one)s and %(other)s come from places %(distance)s apart, and their bearings do not fit one fire.")
    return f"{question % names} {_('Merge them anyway?')}"


def _named(one: Incident, other: Incident) -> dict[str, object]:
    return {"one": one, "other": other}


def _snapshot(incident: Incident) -> dict[str, Any]:
    return {name: getattr(incident, name) for name in (*FACTS, *POSITION)}


def _pin(snapshot: dict[str, Any]) -> tuple[float, float] | None:
    return (snapshot["latitude"], snapshot["longitude"]) if snapshot["method"] == Method.PINNED else None
