"""How much room the frames take, and how much is left."""

import math
import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame, Tier
from plumewatch.core.storage import Folder, store

RATE_SAMPLE = 20_000


def free_bytes() -> float:
    """A bucket does not tell, so it has the size that the settings give it, or no end."""
    if isinstance(storage := store(), Folder):
        return shutil.disk_usage(storage.frames).free
    return settings.BUCKET_BYTES - _frame_bytes() if settings.BUCKET_BYTES else math.inf


def _frame_bytes() -> int:
    return int(View.objects.aggregate(bytes=Sum("stored_bytes"))["bytes"] or 0)


@dataclass(frozen=True)
class Usage:
    frame_bytes: int
    free_bytes: int | None
    bytes_per_day: float
    oldest_at: datetime | None

    @property
    def days_left(self) -> float | None:
        """Until the reserve is reached, if nothing were deleted."""
        if self.free_bytes is None or not self.bytes_per_day:
            return None
        return max(self.free_bytes - settings.RESERVE_BYTES, 0) / self.bytes_per_day


def usage() -> Usage:
    now, recent = timezone.now(), Frame.objects.filter(tier=Tier.RECENT).order_by("received_at")
    sample = list(
        recent.filter(received_at__gte=now - timedelta(days=1))
        .reverse()
        .values_list("received_at", "size")[:RATE_SAMPLE]
    )
    days = max((now - sample[-1][0]) / timedelta(days=1), 1 / 1440) if sample else 1
    return Usage(
        _frame_bytes(),
        None if math.isinf(free := free_bytes()) else int(free),
        sum(size for _, size in sample) / days,
        recent.values_list("received_at", flat=True).first(),
    )
