from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import View
from plumewatch.apps.sequences.models import Frame, Sequence
from plumewatch.vision.boxes import Box
from plumewatch.vision.geometry import bearing_at


class Watch(models.Model):
    """How far detection has got with a view, and which worker holds it."""

    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="watch")
    holder = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)
    timelines = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Watch on view {self.pk}"


class Boxed(models.Model):
    x0 = models.FloatField()
    y0 = models.FloatField()
    x1 = models.FloatField()
    y1 = models.FloatField()

    class Meta:
        abstract = True

    @property
    def box(self) -> Box:
        return Box(self.x0, self.y0, self.x1, self.y1)

    @box.setter
    def box(self, box: Box) -> None:
        self.x0, self.y0, self.x1, self.y1 = box.clipped()


class State(models.TextChoices):
    OPEN = "open", _("Needs a verdict")
    CONFIRMED = "confirmed", _("Confirmed")
    REJECTED = "rejected", _("Rejected")


class Alarm(Boxed):
    """One plume in one view. Its frame and box are those of the latest clear sighting."""

    view = models.ForeignKey(View, models.PROTECT, related_name="alarms", db_index=False)
    sequence = models.ForeignKey(Sequence, models.PROTECT, related_name="alarms")
    frame = models.ForeignKey(Frame, models.PROTECT, related_name="+")
    track = models.PositiveIntegerField()
    model = models.CharField(max_length=100, help_text="The model that raised it.")
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    score = models.FloatField(help_text="Its best so far.")
    source_x = models.FloatField(help_text="Where the plume rises from, in 0..1 across the frame.")
    source_y = models.FloatField()
    raised_at = models.DateTimeField(default=timezone.now, help_text="By the server's clock.")
    first_seen_at = models.DateTimeField(help_text="The capture time of the first sign of it.")
    opened_at = models.DateTimeField(help_text="The capture time of the frame that opened it.")
    last_seen_at = models.DateTimeField(help_text="The capture time of `frame`.")
    largest_area = models.FloatField()

    class Meta:
        indexes = [
            models.Index(fields=["view", "track"], name="alarm_by_track"),
            models.Index(fields=["state", "id"], name="alarm_by_state"),
        ]

    def __str__(self) -> str:
        return f"Alarm {self.pk}"

    @property
    def bearing(self) -> float | None:
        """Of the plume's source, in degrees from true north."""
        heading, fov = self.view.heading, self.view.field_of_view
        return None if heading is None or fov is None else bearing_at(self.source_x, heading, fov)


class Detection(Boxed):
    frame = models.ForeignKey(Frame, models.CASCADE, related_name="detections")
    alarm = models.ForeignKey(Alarm, models.SET_NULL, null=True, related_name="detections")
    score = models.FloatField()

    def __str__(self) -> str:
        return f"Detection {self.pk}"


class Decision(models.TextChoices):
    CONFIRMED = "confirmed", _("Confirmed")
    REJECTED = "rejected", _("Rejected")


class Reason(models.TextChoices):
    CLOUD = "cloud", _("Cloud")
    FOG = "fog", _("Fog")
    DUST = "dust", _("Dust")
    GLARE = "glare", _("Glare")
    INDUSTRY = "industry", _("Industry")
    KNOWN_BURN = "known_burn", _("Known burn")
    OTHER = "other", _("Other")


class Verdict(models.Model):
    """Never changed or deleted: a later verdict on the same alarm overturns it."""

    alarm = models.ForeignKey(Alarm, models.PROTECT, related_name="verdicts")
    user = models.ForeignKey(User, models.PROTECT, related_name="verdicts")
    decision = models.CharField(max_length=16, choices=Decision)
    reason = models.CharField(max_length=16, choices=Reason, blank=True, help_text="For a rejection.")
    given_at = models.DateTimeField(default=timezone.now)
    seen_until = models.DateTimeField(help_text="The capture time of the alarm's latest frame at that moment.")
    seen_area = models.FloatField(help_text="The largest that the plume had been.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.alarm_id}: {self.decision}"
