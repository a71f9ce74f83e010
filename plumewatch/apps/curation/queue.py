"""The alarms that wait for a curator, with repeats grouped, and those that would teach the most first."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, F, OuterRef, QuerySet, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.models import GLOW_MODELS, Alarm, Reason, State, Verdict
from plumewatch.apps.curation.reviews import Seen
from plumewatch.vision.labels.frame_labels import Lesson

OVER_AFTER = timedelta(minutes=30)
MOST_WEIGHED, MOST_RANKED, LARGEST_GROUP = 10_000, 600, 24
SAME_SPOT_IOU = 0.1
WEATHER, SAME_WEATHER = (Reason.CLOUD, Reason.FOG), timedelta(hours=1)


@dataclass
class Group:
    alarms: list[Alarm] = field(default_factory=list)
    """Each has `as_seen`, by which an answer says how it stood."""
    worth: float = 0

    @property
    def why(self) -> str:
        alarm = self.alarms[0]
        if alarm.lesson == Lesson.UNSURE:
            return _("A curator was unsure, so it teaches nothing")
        if alarm.is_reviewed:
            return _("Answered already. Another answer replaces that")
        if not alarm.model:
            return _("Raised by hand: the model missed it")
        if alarm.lesson == Lesson.SMOKE:
            return _("Taken for smoke. Its boxes are the model's own")
        if alarm.state == State.REJECTED:
            return _("Rejected. If you agree, the model learns that this is not smoke")
        return _("Nobody has given it a verdict")

    @property
    def has_verdicts(self) -> bool:
        return all(alarm.state in {State.CONFIRMED, State.REJECTED} for alarm in self.alarms)

    def takes(self, alarm: Alarm) -> bool:
        """Smoke is never grouped with what is not: one careless answer would cover both."""
        first = self.alarms[0]
        if len(self.alarms) >= LARGEST_GROUP or _kind(first) != _kind(alarm):
            return False
        if first.view_id == alarm.view_id and first.box.iou(alarm.box) >= SAME_SPOT_IOU:
            return True
        return (
            first.reason == alarm.reason in WEATHER and abs(first.first_seen_at - alarm.first_seen_at) <= SAME_WEATHER
        )


def _kind(alarm: Alarm) -> tuple[bool, bool]:
    return alarm.state == State.REJECTED, alarm.state == State.CONFIRMED or alarm.reason == Reason.KNOWN_BURN


def waiting(*, unsure: bool = False) -> QuerySet[Alarm]:
    """A plume that still waits for an operator is theirs. A glow has nothing to teach."""
    if unsure:
        return Alarm.objects.filter(lesson=Lesson.UNSURE)
    theirs = Alarm.objects.filter(state__in=[State.OPEN, State.QUIETED], heard_at__gt=timezone.now() - OVER_AFTER)
    # By key, so that the rest are counted from an index.
    return Alarm.objects.filter(is_reviewed=False).exclude(pk__in=theirs.values("pk")).exclude(model__in=GLOW_MODELS)


def as_they_stand(alarms: QuerySet[Alarm]) -> list[Alarm]:
    standing = Verdict.objects.filter(alarm=OuterRef("pk"), undone_at=None).order_by("-id").values("pk")[:1]
    rows: list[Any] = list(alarms.select_related("view__camera").annotate(standing=Coalesce(Subquery(standing), 0)))
    for alarm in rows:
        alarm.as_seen = ":".join(map(str, (alarm.pk, *Seen.of(alarm, alarm.standing)))).rstrip(":")
    return rows


def ranked(alarms: QuerySet[Alarm]) -> list[Group]:
    """By how wrong the model was, raised for a repeat, and lowered for a view that has taught much already."""
    score = Coalesce(F("score"), 0.0)
    surprise = Case(
        When(model="", then=Value(1.5)),
        When(lesson=Lesson.SMOKE, then=1.3 - score),
        When(state=State.REJECTED, then=score),
        default=0.7 * score,
    )
    newest = Alarm.objects.filter(pk__in=alarms.order_by("-id").values("pk")[:MOST_WEIGHED])
    chosen = dict(
        newest.annotate(surprise=surprise).order_by("-surprise", "-id").values_list("pk", "surprise")[:MOST_RANKED]
    )
    rows = as_they_stand(Alarm.objects.filter(pk__in=chosen))
    # SQLite uses no index for a bare boolean.
    reviewed = Alarm.objects.filter(is_reviewed__in=[True]).values_list("view").annotate(count=Count("*"))
    taught: dict[int, int] = dict(reviewed)
    by_site: dict[int, list[Group]] = defaultdict(list)
    for alarm in sorted(rows, key=lambda alarm: (-chosen[alarm.pk], -alarm.pk)):
        groups = by_site[alarm.view.camera.site_id]
        if not (group := next((one for one in groups if one.takes(alarm)), None)):
            groups.append(group := Group())
        group.alarms.append(alarm)
    for group in (groups := [one for site in by_site.values() for one in site]):
        lead = group.alarms[0]
        novelty = 0.5 + 0.5 / (1 + taught.get(lead.view_id, 0) / 10)
        group.worth = chosen[lead.pk] * novelty * (1 + 0.25 * math.log(len(group.alarms)))
    return sorted(groups, key=lambda group: (-group.worth, -group.alarms[0].pk))
