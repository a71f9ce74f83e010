"""The alarms that wait for an operator, as the console and the wall show them."""

import math

from django.db.models import F
from django.db.models.lookups import IsNull

from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.alarms.precedents import likeness_of, standing_precedents
from plumewatch.core.scope import Scope
from plumewatch.vision.inference.odds import log_odds
from plumewatch.vision.tracking.policy import FITTED_LEVEL
from plumewatch.vision.tracking.precedents import Precedents

SHOWN_ALARMS = Alarm.objects.select_related(
    "view__camera__site", "view__latest_frame", "frame", "incident", "acknowledged_by", "quieted_by"
).order_by("-raised_at")


def open_alarms(scope: Scope, most: int) -> list[Alarm]:
    """Those that nobody has acknowledged first; then what a person raised; then by score.

    Each has its `likeness` to answered alarms, which moves its score for this order.
    """
    waiting, is_seen = scope.of(Alarm.objects.filter(state=State.OPEN)), IsNull(F("acknowledged_at"), False)
    order = is_seen, F("score").desc(nulls_first=True), "-rang_at"
    # A fire's score starts low, and must not keep it off a full screen.
    newest = waiting.filter(acknowledged_at=None).order_by("-rang_at").values_list("pk", flat=True)[: most // 2]
    chosen = list(dict.fromkeys([*newest, *waiting.order_by(*order).values_list("pk", flat=True)[:most]]))[:most]
    alarms = list(SHOWN_ALARMS.filter(pk__in=chosen).order_by())
    precedents = standing_precedents() if alarms else Precedents([])
    for alarm in alarms:
        alarm.likeness = likeness_of(alarm, precedents)
    return sorted(alarms, key=_rank)


def alarms_beyond(scope: Scope, most: int) -> int:
    """How many open alarms a screen with room for `most` leaves out."""
    return max(scope.of(Alarm.objects.filter(state=State.OPEN)).count() - most, 0)


def _rank(alarm: Alarm) -> tuple[bool, float, float]:
    odds = math.inf if alarm.score is None else log_odds(alarm.score) + FITTED_LEVEL * alarm.likeness.levels
    return alarm.acknowledged_at is not None, -odds, -(alarm.rang_at or alarm.raised_at).timestamp()
