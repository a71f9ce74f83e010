"""Whether a quiet console really means no fire."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.cameras.models import (
    BLIND_AFTER_FRESH_STARTS,
    MISAIMED,
    SILENT_AFTER,
    SKIPS_SHOWN_FOR,
    Camera,
    Health,
)
from plumewatch.apps.frames.models import FrameStatus
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.frames.usage import free_bytes
from plumewatch.apps.health.monitor import refused_cameras, watched_views
from plumewatch.apps.membership.member import STORAGE, member
from plumewatch.apps.membership.models import STORING_KINDS, Process
from plumewatch.apps.notifications.models import Delivery, Event, Outcome
from plumewatch.apps.sources.models import FETCHED, Connection, Source
from plumewatch.core.scope import EVERYWHERE, Scope

STALLED_AFTER = timedelta(seconds=45)
MESSAGE_LATE_AFTER = timedelta(seconds=20)
IS_BLIND = Q(picture_fault__in=[Health.COVERED, Health.FROZEN]) | Q(health=Health.FROZEN)


@dataclass(frozen=True)
class Status:
    open_alarms: int
    new_alarms: int
    last_rang_at: datetime | None
    """Of the alarms that nobody has acknowledged."""
    failing_messages: int
    overdue_messages: int
    """About an alarm or a fire: late, being retried, or given up."""
    message_lag_s: int
    """How long the longest-waiting of those has been due."""
    views: int
    silent_views: int
    """With no frame lately. A camera that never sent one counts as one such view."""
    failing_views: int
    unsettled_views: int
    blind_views: int
    """Covered or frozen."""
    seeing_views: int
    """Heard lately, and none of failing, unsettled or blind."""
    refused_cameras: int
    unserved_sources: list[str]
    """The kinds of camera that no running process takes pictures from."""
    impaired_views: int
    night_views: int
    asleep_views: int
    """Of Pyronear stations, which do not watch at night."""
    skipping_views: int
    skipped_frames: int
    """In those views, since they fell behind."""
    storage_fault: str
    database_fault: str
    is_storage_short: bool
    lag_s: int
    """How long the longest-waiting frame has waited for detection."""

    @property
    def is_stalled(self) -> bool:
        return self.lag_s > STALLED_AFTER.total_seconds()

    @property
    def watched_views(self) -> int:
        return self.views - self.silent_views


def current_status(scope: Scope = EVERYWHERE) -> Status:
    now = timezone.now()
    is_heard = Q(heard_at__gte=now - SILENT_AFTER)
    is_skipping = Q(skipped_at__gte=now - SKIPS_SHOWN_FOR)
    is_failing = Q(latest_frame__status=FrameStatus.FAILED)
    is_unsettled = Q(fresh_starts__gte=BLIND_AFTER_FRESH_STARTS, is_night=False, picture_fault="") & ~is_failing
    views = scope.of(watched_views()).aggregate(
        skipping=Count("id", filter=is_skipping),
        skipped=Sum("skipped_lately", filter=is_skipping, default=0),
        all=Count("id"),
        heard=Count("id", filter=is_heard),
        unsettled=Count("id", filter=is_unsettled),
        blind=Count("id", filter=is_heard & IS_BLIND),
        unseeing=Count("id", filter=is_heard & (is_failing | is_unsettled | (IS_BLIND & Q(is_night=False)))),
        impaired=Count("id", filter=is_heard & Q(picture_fault__in=[*MISAIMED, Health.BLURRED])),
        night=Count("id", filter=is_heard & Q(is_night=True)),
        asleep=Count(
            "id", filter=is_heard & Q(is_night=True, camera__station__heard_at__lt=now - timedelta(minutes=1))
        ),
        failing=Count("id", filter=is_failing),
    )
    total = views["all"] + scope.of(Camera.objects.filter(views=None, archived_at=None)).count()
    oldest = scope.of(pending_frames()).aggregate(oldest=Min("received_at"))["oldest"] or now
    messages = scope.of(overdue_messages()).aggregate(
        count=Count("id"), due_at=Min("due_at", filter=Q(status=Outcome.WAITING, due_at__lt=now))
    )
    alive = list(Process.objects.alive().defer("metrics"))
    unable = [one.fault for one in alive if one.cannot_store and one.kind in STORING_KINDS]
    return Status(
        **alarm_counts(scope),
        failing_messages=scope.of(Delivery.objects.failing()).count(),
        overdue_messages=messages["count"],
        message_lag_s=int((now - (messages["due_at"] or now)).total_seconds()),
        views=total,
        silent_views=total - views["heard"],
        failing_views=views["failing"],
        unsettled_views=views["unsettled"],
        blind_views=views["blind"],
        seeing_views=views["heard"] - views["unseeing"],
        refused_cameras=scope.of(refused_cameras()).count(),
        unserved_sources=_unserved_sources(alive, scope),
        impaired_views=views["impaired"],
        night_views=views["night"] - views["asleep"],
        asleep_views=views["asleep"],
        skipping_views=views["skipping"],
        skipped_frames=int(views["skipped"]),
        storage_fault=member.storage_fault or next(iter(unable), ""),
        database_fault=member.database_fault,
        # A share that hangs would hang every page too.
        is_storage_short=not member.faults.get(STORAGE) and free_bytes() < settings.RESERVE_BYTES,
        lag_s=int((now - oldest).total_seconds()),
    )


def alarm_counts(scope: Scope = EVERYWHERE) -> dict[str, Any]:
    """The first three fields of `Status`, which are cheap to read by themselves."""
    unseen = Q(acknowledged_at=None)
    return scope.of(Alarm.objects.filter(state=State.OPEN)).aggregate(
        open_alarms=Count("id"), new_alarms=Count("id", filter=unseen), last_rang_at=Max("rang_at", filter=unseen)
    )


def overdue_messages() -> QuerySet[Delivery]:
    """News of a fire that should have arrived. One that was given up counts until its rule gets another through."""
    is_late = ~Q(error="") | Q(due_at__lt=timezone.now() - MESSAGE_LATE_AFTER)
    sent_since = Delivery.objects.filter(rule=OuterRef("rule"), status=Outcome.SENT, due_at__gt=OuterRef("due_at"))
    unsent = Delivery.objects.filter(status__in=[Outcome.WAITING, Outcome.FAILED], notice=None, rule__enabled=True)
    return unsent.filter(is_late, Q(status=Outcome.WAITING) | ~Exists(sent_since)).exclude(event=Event.TEST)


def _unserved_sources(alive: list[Process], scope: Scope) -> list[str]:
    if not alive or not (kinds := {*FETCHED, Source.FTP} - {duty for process in alive for duty in process.duties}):
        return []
    connections = Connection.objects.fetched_here().filter(source__in=kinds)
    if not scope.is_whole:
        connections = connections.filter(camera__in=scope.of(Camera.objects.all()))
    return sorted(connections.values_list("source", flat=True).distinct())
