"""The history's figures: alarms, false alarms and response time, by the viewer's days."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Count, QuerySet, Sum, Value

from plumewatch.apps.alarms.filters import start_of
from plumewatch.apps.alarms.models import Alarm, Reason, State

MOST_BARS = 31
STACKED = (State.CONFIRMED, State.OPEN, State.REJECTED, State.QUIETED, State.SUPERSEDED)


@dataclass
class Tally:
    day: date
    states: Counter[str] = field(default_factory=Counter)
    responses: int = 0
    response_s: float = 0

    @property
    def total(self) -> int:
        return self.states.total()

    @property
    def mean_response_s(self) -> float | None:
        return self.response_s / self.responses if self.responses else None

    @property
    def parts(self) -> list[tuple[State, int]]:
        return [(state, self.states[state]) for state in STACKED]


@dataclass(frozen=True)
class Charts:
    bars: list[Tally]
    days_per_bar: int
    whole: Tally
    reasons: list[tuple[object, int]]

    @property
    def most_alarms(self) -> int:
        return max(bar.total for bar in self.bars)

    @property
    def slowest_s(self) -> float:
        return max(bar.mean_response_s or 0 for bar in self.bars)


def chart(alarms: QuerySet[Alarm], first_day: date, last_day: date) -> Charts:
    """`alarms` must not be narrowed by day yet: each bar is then one range of an index, all in one query."""
    days = (last_day - first_day).days + 1
    stride = math.ceil(days / MOST_BARS)
    bars = [Tally(first_day + timedelta(days=offset)) for offset in range(0, days, stride)]
    edges = [*(start_of(bar.day) for bar in bars), start_of(last_day + timedelta(days=1))]
    first, *others = (
        alarms.filter(raised_at__gte=edges[index], raised_at__lt=edges[index + 1])
        .order_by()
        .values_list("state", "reason")
        .annotate(bar=Value(index), alarms=Count("*"), responses=Count("response_s"), seconds=Sum("response_s"))
        for index in range(len(bars))
    )
    whole, reasons = Tally(first_day), Counter[str]()
    for state, reason, index, count, responses, seconds in first.union(*others, all=True):
        for tally in (bars[index], whole):
            tally.states[state] += count
            tally.responses += responses
            tally.response_s += seconds or 0
        if state == State.REJECTED:
            reasons[reason or Reason.OTHER] += count
    return Charts(bars, stride, whole, [(Reason(reason).label, count) for reason, count in reasons.most_common()])
