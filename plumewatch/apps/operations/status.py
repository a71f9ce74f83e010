"""Whether a quiet console really means no fire."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, Max, Min, Q, Sum
from django.utils import timezone

from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.cameras.models import (
    BLIND_AFTER_FRESH_STARTS,
    MISAIMED,
    SILENT_AFTER,
    SKIPS_SHOWN_FOR,
    Camera,
    Health,
    View,
)
from plumewatch.apps.frames.models import FrameStatus
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.frames.usage import free_bytes
from plumewatch.apps.membership.member import STORAGE, member
from plumewatch.apps.notifications.models import Delivery
from plumewatch.core.scope import EVERYWHERE, Scope

STALLED_AFTER = timedelta(seconds=45)


@dataclass(frozen=True)
class Status:
    open_alarms: int
    new_alarms: int
    last_rang_at: datetime | None
    """Of the alarms that nobody has acknowledged."""
    failing_messages: int
    views: int
    silent_views: int
    """With no frame lately. A camera that never sent one counts as one such view."""
    failing_views: int
    unsettled_views: int
    blind_views: int
    """Covered or frozen."""
    impaired_views: int
    night_views: int
    skipping_views: int
    skipped_frames: int
    """In those views, since they fell behind."""
    is_storage_away: bool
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
    views = scope.of(View.objects.watched()).aggregate(
        skipping=Count("id", filter=is_skipping),
        skipped=Sum("skipped_lately", filter=is_skipping, default=0),
        all=Count("id"),
        heard=Count("id", filter=is_heard),
        unsettled=Count(
            "id",
            filter=Q(fresh_starts__gte=BLIND_AFTER_FRESH_STARTS, is_night=False, picture_fault="")
            & ~Q(latest_frame__status=FrameStatus.FAILED),
        ),
        blind=Count("id", filter=is_heard & (Q(picture_fault=Health.COVERED) | Q(health=Health.FROZEN))),
        impaired=Count("id", filter=is_heard & Q(picture_fault__in=[*MISAIMED, Health.BLURRED])),
        night=Count("id", filter=is_heard & Q(is_night=True)),
        failing=Count("id", filter=Q(latest_frame__status=FrameStatus.FAILED)),
    )
    total = views["all"] + scope.of(Camera.objects.filter(views=None)).count()
    oldest = scope.of(pending_frames()).aggregate(oldest=Min("received_at"))["oldest"] or now
    unseen = Q(acknowledged_at=None)
    alarms = scope.of(Alarm.objects.filter(state=State.OPEN)).aggregate(
        open_alarms=Count("id"), new_alarms=Count("id", filter=unseen), last_rang_at=Max("rang_at", filter=unseen)
    )
    return Status(
        **alarms,
        failing_messages=scope.of(Delivery.objects.failing()).count(),
        views=total,
        silent_views=total - views["heard"],
        failing_views=views["failing"],
        unsettled_views=views["unsettled"],
        blind_views=views["blind"],
        impaired_views=views["impaired"],
        night_views=views["night"],
        skipping_views=views["skipping"],
        skipped_frames=int(views["skipped"]),
        is_storage_away=bool(member.faults.get(STORAGE)),
        is_storage_short=free_bytes() < settings.RESERVE_BYTES,
        lag_s=int((now - oldest).total_seconds()),
    )
