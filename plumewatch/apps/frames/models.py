from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone
from pydantic import TypeAdapter

from plumewatch.apps.cameras.models import View, view_ids
from plumewatch.core.scope import Scope
from plumewatch.core.storage import store
from plumewatch.vision.imaging import frames
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.sweeps.lens import Lens
from plumewatch.vision.sweeps.sectors import SweepState

_stored_sweep = TypeAdapter(SweepState)


class FrameStatus(models.TextChoices):
    PENDING = "pending"
    PROCESSED = "judged", "Searched"
    SKIPPED = "skipped"
    FAILED = "failed"
    NIGHT = "night"


class Tier(models.TextChoices):
    RECENT = "recent"
    HOURLY = "hourly"
    HELD = "held"


class Frame(models.Model):
    view = models.ForeignKey(View, models.PROTECT, related_name="frames", db_index=False)
    captured_at = models.DateTimeField()
    received_at = models.DateTimeField(default=timezone.now)
    stated_at = models.DateTimeField(null=True)
    """What a stuck clock said. `captured_at` is then the time of arrival."""
    series = models.PositiveIntegerField(null=True, help_text="Which stop of a patrol; null for a fixed camera.")
    pan = models.FloatField(null=True, help_text="Where its centre points, from true north, if the camera said.")
    repeat_key = models.CharField(max_length=32)
    digest = models.CharField(max_length=32, db_index=True)
    """Of the picture's bytes alone."""
    file = models.CharField(max_length=200)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    size = models.PositiveIntegerField(default=0)
    tier = models.CharField(max_length=8, choices=Tier, default=Tier.RECENT)
    reported = models.JSONField(null=True)
    """From a station that detects for itself: its boxes, each with its confidence last."""
    is_spoilt = models.BooleanField(default=False)
    """Covered or smeared, so it is kept out of the view's memory."""
    status = models.CharField(max_length=8, choices=FrameStatus, default=FrameStatus.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    """At processing it, after a first one went wrong."""
    score = models.FloatField(null=True)
    smoke = models.BooleanField(null=True)
    heat = models.BinaryField(null=True)
    """The mosaic's grid as a grey PNG; null if no cell stirred."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["view", "repeat_key"], name="frame_stored_once")]
        indexes = [
            models.Index(fields=["view", "captured_at"], name="frame_by_time"),
            models.Index(fields=["view", "id"], name="frame_by_arrival"),
            models.Index(fields=["tier", "received_at"], name="frame_by_age"),
            models.Index(fields=["captured_at"], name="frame_by_capture"),
            models.Index(fields=["id"], condition=models.Q(smoke=True), name="frame_with_smoke"),
            models.Index(fields=["id"], condition=models.Q(status="pending"), name="frame_pending_by_arrival"),
            models.Index(
                fields=["status", "id"], condition=models.Q(status__in=["failed", "skipped"]), name="frame_unjudged"
            ),
            models.Index(fields=["view", "captured_at"], condition=models.Q(status="pending"), name="frame_pending"),
        ]

    def __str__(self) -> str:
        return f"Frame {self.pk}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(view__in=view_ids(scope))

    @property
    def aspect(self) -> float:
        return self.width / self.height

    @property
    def findings(self) -> Iterable[Any]:
        """Its detections, without asking for those of a frame that can have none."""
        return self.detections.all() if self.status in {FrameStatus.PROCESSED, FrameStatus.NIGHT} else ()

    def picture(self) -> Picture:
        return Picture.from_bytes(store().read(self.file))

    def for_detection(self) -> frames.Frame:
        return frames.Frame(self.picture(), self.captured_at, series=self.series)


class Sequence(models.Model):
    """The frames of one view between two capture times."""

    LONGEST = timedelta(hours=6)

    view = models.ForeignKey(View, models.PROTECT, related_name="sequences", db_index=False)
    name = models.CharField(max_length=120, blank=True, db_index=True, help_text="Of an imported one.")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["view", "ends_at"], name="sequence_by_time")]

    def __str__(self) -> str:
        return self.name or str(self.view)

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(view__in=view_ids(scope))

    @classmethod
    def holding(cls, frames: models.QuerySet[Frame]) -> "models.QuerySet[Sequence]":
        span = (models.OuterRef("starts_at"), models.OuterRef("ends_at"))
        within = frames.filter(view=models.OuterRef("view"), captured_at__range=span)
        return cls.objects.filter(models.Exists(within), view__in=frames.values("view"))

    @property
    def frames(self) -> models.QuerySet[Frame]:
        return Frame.objects.filter(view=self.view_id, captured_at__range=(self.starts_at, self.ends_at))

    @property
    def minutes(self) -> int:
        return round((self.ends_at - self.starts_at).total_seconds() / 60)

    def reach(self, time: datetime) -> None:
        """Grow to end no earlier than `time`, within the longest that a sequence may be."""
        if (ends_at := min(time, self.starts_at + self.LONGEST)) > self.ends_at:
            self.ends_at = ends_at
            self.save(update_fields=["ends_at"])


class Sweep(models.Model):
    """Marks the view of a camera that turns. Its frames are not searched themselves, but stitched into its sectors'."""

    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="sweep")
    stored = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Sweep of view {self.pk}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(view__in=view_ids(scope))

    @property
    def state(self) -> SweepState:
        return _stored_sweep.validate_python(self.stored)

    @state.setter
    def state(self, state: SweepState) -> None:
        self.stored = _stored_sweep.dump_python(state, mode="json")

    @property
    def lens(self) -> Lens:
        return self.state.lens(self.view.camera.fov)

    @property
    def knows_north(self) -> bool:
        state = self.state
        return state.correction is not None or state.has_pans

    def headings(self) -> dict[int, float]:
        """By the sector's view. Unless it `knows_north`, they count from its first picture."""
        views, state = dict(self.sectors.values_list("number", "view")), self.state
        linked = ((one.number, one.heading) for one in state.sectors if one.heading is not None)
        return {views[number]: (heading + (state.correction or 0)) % 360 for number, heading in linked}


class Sector(models.Model):
    """Marks a view whose frames are stitched from a sweep's pictures."""

    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="sector")
    sweep = models.ForeignKey(Sweep, models.CASCADE, related_name="sectors")
    number = models.PositiveSmallIntegerField()
    reference = models.BinaryField()
    """The grey JPEG that pictures are registered against."""
    azimuth = models.FloatField(null=True)
    """What was last written to its view. Any other value there is an admin's."""

    def __str__(self) -> str:
        return f"Sector of view {self.pk}"
