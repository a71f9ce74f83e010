"""Keeps an incident's position and state true to its alarms. Call these inside `alarms_lock`."""

from plumewatch.apps.accounts.models import User
from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, VERDICT_STAGES, Incident, Method, Stage
from plumewatch.apps.alarms.models import State
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log
from plumewatch.vision.geometry.notation import decimal
from plumewatch.vision.geometry.triangulation import range_find, triangulate

NOTABLE_MOVE_M = 50


def refresh(incident: Incident) -> None:
    alarms = list(incident.live_alarms())
    if incident.state in VERDICT_STAGES:
        is_confirmed = any(alarm.state == State.CONFIRMED for alarm in alarms)
        stands = alarms or incident.is_reported or incident.alarms.filter(state=State.QUIETED).exists()
        incident.state = Stage.CONFIRMED if is_confirmed else Stage.SUSPECTED if stands else Stage.DISMISSED
    if incident.method != Method.PINNED:
        before, method = incident.place, incident.method
        sights = [sighting.sight for alarm in alarms if (sighting := alarm.sighting)]
        crossed = triangulate(sights)
        if fix := crossed or range_find(sights):
            incident.method, (incident.latitude, incident.longitude) = (
                Method.CROSSED if crossed else Method.TERRAIN,
                fix.place,
            )
            incident.major_m, incident.minor_m, incident.heading = fix.major_m, fix.minor_m, fix.heading
            if not before or method != incident.method or before.towards(fix.place)[1] > NOTABLE_MOVE_M:
                log(Action.PLACED, f"{decimal(fix.place)} ({incident.get_method_display()})", incident=incident)
        elif before:
            unplace(incident)
    incident.save()


def unplace(incident: Incident) -> None:
    incident.method = ""
    incident.latitude = incident.longitude = incident.major_m = incident.minor_m = incident.heading = None


def absorb(target: Incident, other: Incident, user: User | None = None) -> None:
    """All that people put into `other` goes to `target`. `other` stays, so that its links lead on."""
    other.alarms.update(incident=target)
    other.absorbed.update(merged_into=target)
    target.owner = target.owner or other.owner
    references = dict.fromkeys(filter(None, [target.reference, other.reference]))
    target.reference, target.is_reported = ", ".join(references)[:100], target.is_reported or other.is_reported
    if other.method == Method.PINNED != target.method:
        unplace(target)
        target.method, target.latitude, target.longitude = other.method, other.latitude, other.longitude
    # Crews are still needed if either part needs them.
    stages = {target.state, other.state}
    target.state = Stage.DISPATCHED if Stage.DISPATCHED in stages else max(stages, key=_progress)
    other.state, other.merged_into = Stage.MERGED, target
    other.save()
    log(Action.MERGED, other, user=user, incident=target)


def _progress(stage: str) -> int:
    return OPEN_STAGES.index(Stage(stage)) if stage in OPEN_STAGES else -1
