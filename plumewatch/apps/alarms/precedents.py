"""What the standing verdicts teach. Nothing is kept apart from them, so an undo unlearns at once."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from plumewatch.apps.alarms.models import GLOW_MODELS, Alarm, Reason, State, unpacked
from plumewatch.apps.cameras.models import View
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.tracking.precedents import FADES_S, Likeness, Precedent, Precedents, Verdicts

REMEMBERED_FOR, MOST_REMEMBERED, PICTURES_SHOWN = timedelta(seconds=3 * FADES_S), 1000, 4


def standing_precedents() -> Precedents:
    """Of every camera. A known burn was smoke that nobody wants to hear of, so it teaches neither way."""
    now = timezone.now()
    return Precedents(
        [
            Precedent(
                pk,
                state == State.CONFIRMED,
                (now - raised_at).total_seconds(),
                area,
                unpacked(appearance),
                None if moved_at and moved_at > raised_at else (view, Box(*box)),
            )
            for pk, state, raised_at, area, appearance, view, moved_at, *box in _teaching(now - REMEMBERED_FOR)
        ]
    )


@prepared
def _teaching(since: datetime) -> QuerySet[Alarm, Any]:
    answered = Alarm.objects.filter(state__in=[State.CONFIRMED, State.REJECTED], raised_at__gte=since)
    teaching = answered.exclude(reason=Reason.KNOWN_BURN).exclude(state=State.REJECTED, model="").order_by("-raised_at")
    return teaching.exclude(model__in=GLOW_MODELS).values_list(
        "pk", "state", "raised_at", "largest_area", "appearance", "view", "view__moved_at", "x0", "y0", "x1", "y1"
    )[:MOST_REMEMBERED]


def verdicts_for(view: View) -> Verdicts:
    return lambda box, appearance: standing_precedents().likeness(box, appearance, _settled(view))


def likeness_of(alarm: Alarm, precedents: Precedents) -> Likeness:
    """Nothing for one that a person raised or has answered, or for a glow."""
    if not alarm.model or alarm.is_glow or alarm.state not in {State.OPEN, State.QUIETED}:
        return Likeness()
    return precedents.likeness(alarm.box, unpacked(alarm.appearance), _settled(alarm.view))


@dataclass(frozen=True)
class LookAlikes:
    are_fires: bool
    count: int
    reason: str
    """Empty unless they were all rejected for one."""
    pictured: list[Alarm]


def look_alikes(alarm: Alarm, scope: Scope) -> LookAlikes | None:
    """All of them count, but only those of the viewer's sites are pictured."""
    if not (likeness := likeness_of(alarm, standing_precedents())).precedents:
        return None
    alike = Alarm.objects.filter(pk__in=[one.alarm for one in likeness.precedents])
    reasons = set(alike.values_list("reason", flat=True))
    reason = Reason(*reasons).label if len(reasons) == 1 and reasons.isdisjoint({"", Reason.OTHER}) else ""
    pictured = scope.of(alike).select_related("frame", "view__camera").order_by("-raised_at")[:PICTURES_SHOWN]
    return LookAlikes(likeness.levels > 0, len(likeness.precedents), str(reason), list(pictured))


def _settled(view: View) -> int | None:
    """Places in a picture mean nothing while the camera may be looking elsewhere."""
    return None if view.misaim else view.pk
