"""The alarms that wait for an operator, as the console and the wall show them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.lookups import IsNull
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.alarms.precedents import likeness_of, standing_precedents
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.vision.inference.odds import log_odds
from plumewatch.vision.tracking.policy import FITTED_LEVEL
from plumewatch.vision.tracking.precedents import Precedents

SHOWN_ALARMS = Alarm.objects.select_related(
    "view__camera__site", "view__latest_frame", "frame", "incident", "acknowledged_by", "quieted_by"
).order_by("-raised_at")
FOR_ROWS = (
    Alarm.objects.select_related("view__camera__site", "frame", "incident", "acknowledged_by")
    .only(
        *("state", "reason", "score", "model", "bearing", "misaim", "x0", "y0", "x1", "y1", "appearance"),
        *("raised_at", "rang_at", "last_seen_at", "acknowledged_at", "is_old", "is_look_alike"),
        *("view__preset", "view__looks_like", "view__picture_fault", "view__camera__name", "view__camera__site__name"),
        *("frame__width", "frame__height", "incident__state", "acknowledged_by__username"),
    )
    .order_by("-raised_at")
)
"""With only what the queue and the wall show, or are sorted by."""


@dataclass(frozen=True)
class Row:
    """One fire."""

    alarm: Alarm
    """The most urgent of its open alarms, which stands for them all."""
    marks: list[str]
    """Each open alarm's id, a colon, and what changes if it rings again or someone takes it on."""


@dataclass(frozen=True)
class Queue:
    rows: list[Row]
    fires: int
    alarms: int
    read_at: datetime

    @property
    def alarms_left_out(self) -> int:
        return self.alarms - sum(len(row.marks) for row in self.rows)


def queue_of(scope: Scope, most: int) -> Queue:
    read_at, waiting, fires = timezone.now(), _waiting(scope), defaultdict(list)
    for one in waiting:
        fires[one.incident or -one.pk].append(one)
    marks = {alarms[0].pk: [_mark(one) for one in alarms] for alarms in fires.values()}
    shown = _most_urgent([alarms[0] for alarms in fires.values()], most)
    return Queue([Row(alarm, marks[alarm.pk]) for alarm in shown], len(fires), len(waiting), read_at)


def open_alarms(scope: Scope, most: int) -> list[Alarm]:
    return _most_urgent(_waiting(scope), most)


def alarms_beyond(scope: Scope, most: int) -> int:
    """How many open alarms a screen with room for `most` leaves out."""
    return max(scope.of(Alarm.objects.filter(state=State.OPEN)).count() - most, 0)


@prepared
def _waiting(scope: Scope) -> QuerySet[Alarm, Any]:
    order = IsNull(F("acknowledged_at"), False), "is_old", F("score").desc(nulls_first=True), "-rang_at"
    waiting = scope.of(Alarm.objects.filter(state=State.OPEN)).order_by(*order)
    fields = "pk", "incident", "incident__state", "acknowledged_by", "rang_at", "raised_at"
    return waiting.values_list(*fields, named=True)


@prepared
def _still_open(alarm_ids: list[int]) -> QuerySet[Alarm]:
    return FOR_ROWS.filter(pk__in=alarm_ids, state=State.OPEN)


def _mark(one: Any) -> str:
    return f"{one.pk}:{_rang_at(one):.3f},{one.acknowledged_by or ''},{one.incident__state or ''}"


def _most_urgent(waiting: list[Any], most: int) -> list[Alarm]:
    """Those that nobody has acknowledged first; then live before old; then what a person raised; then by score.

    Each has its `likeness` to answered alarms, which moves its score for this order.
    """
    # A fire's score starts low, and must not keep it off a full screen.
    newest = sorted((one for one in waiting if not one.acknowledged_by), key=_rang_at, reverse=True)[: most // 2]
    chosen = list(dict.fromkeys(one.pk for one in [*newest, *waiting]))[:most]
    alarms = _still_open(chosen)
    precedents = standing_precedents() if alarms else Precedents([])
    for alarm in alarms:
        alarm.likeness = likeness_of(alarm, precedents)
    return sorted(alarms, key=_rank)


def _rang_at(alarm: Any) -> float:
    return float((alarm.rang_at or alarm.raised_at).timestamp())


def _rank(alarm: Alarm) -> tuple[bool, bool, float, float]:
    odds = math.inf if alarm.score is None else log_odds(alarm.score) + FITTED_LEVEL * alarm.likeness.levels
    return alarm.acknowledged_at is not None, alarm.is_old, -odds, -_rang_at(alarm)
