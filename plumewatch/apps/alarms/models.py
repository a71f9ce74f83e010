from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import Site, View, view_ids
from plumewatch.apps.frames.models import Frame, FrameStatus, Sequence
from plumewatch.apps.frames.services import pause_retention
from plumewatch.core.rows import prepared, save_row
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.association import Sighting, could_be_one_fire
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import Sight
from plumewatch.vision.imaging.arrays import Vector
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.labels.frame_labels import Lesson
from plumewatch.vision.tracking.precedents import Likeness

NEAR = 0.02
"""In a picture: the slack round a plume's box."""
SEEN_LATELY = timedelta(minutes=30)
REPEAT_WITHIN = timedelta(minutes=1)
"""The same request from the same person, this soon, is a double click or a retry."""
GLOW_MODEL, HEAT_MODEL = GLOW_MODELS = "Glow at night", "Heat on a thermal camera"
"""What stands for the model in an alarm that no smoke raised."""
SIGHTED = (
    *("first_seen_at", "last_seen_at", "misaim", "elevation"),
    *("bearing", "bearing_error", "range_m", "range_error_m"),
)
"""The fields that make an alarm's `sighting`, with its view and its mast."""


def packed(appearance: Vector) -> bytes:
    return appearance.astype("<f2").tobytes()


def unpacked(appearance: bytes | memoryview | None) -> Vector | None:
    return np.frombuffer(appearance, "<f2") if appearance else None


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
    QUIETED = "quieted", _("Quieted")
    SUPERSEDED = "superseded", _("Superseded")


LIVE_STATES = (State.OPEN, State.CONFIRMED)


class Reason(models.TextChoices):
    CLOUD = "cloud", _("Cloud")
    FOG = "fog", _("Fog")
    DUST = "dust", _("Dust")
    GLARE = "glare", _("Glare")
    INDUSTRY = "industry", _("Industry")
    KNOWN_BURN = "known_burn", _("Known burn")
    OTHER = "other", _("Other")


class GaveWay(models.TextChoices):
    ENDED = "ended", _("It was quiet, but that has ended")
    GREW = "grew", _("It was quiet, but the plume has grown")
    FURTHER_MAST = "further_mast", _("It was quiet, but another mast sees it")


class Member(NamedTuple):
    """What grouping needs of an alarm."""

    pk: int
    incident_id: int | None
    state: str
    sighting: Sighting | None


class Alarms(models.QuerySet["Alarm"]):
    def for_members(self) -> "models.QuerySet[Alarm, Any]":
        mast = [f"view__camera__site__{name}" for name in ("latitude", "longitude", "elevation_m")]
        return self.values_list("pk", "incident_id", "state", "view_id", *SIGHTED, *mast, named=True)


def members(rows: Iterable[Any]) -> list[Member]:
    """From the rows of `for_members`, at a tenth of the cost of whole alarms with their masts."""
    return [Member(row[0], row[1], row[2], _sighting(row, *row[-3:])) for row in rows]


def _sighting(alarm: Any, latitude: float | None, longitude: float | None, eye_m: float | None) -> Sighting | None:
    if latitude is None or longitude is None or alarm.bearing is None or alarm.bearing_error is None or alarm.misaim:
        return None
    sight = Sight(Place(latitude, longitude), alarm.bearing, alarm.bearing_error, alarm.range_m, alarm.range_error_m)
    slope = None if eye_m is None or alarm.elevation is None else (eye_m, alarm.elevation)
    seen = alarm.first_seen_at.timestamp(), alarm.last_seen_at.timestamp()
    return Sighting(alarm.pk, alarm.view_id, sight, *seen, slope)


class Alarm(Boxed):
    """One plume in one view. Its frame and box are those of the latest clear sighting."""

    view = models.ForeignKey(View, models.PROTECT, related_name="alarms", db_index=False)
    sequence = models.ForeignKey(Sequence, models.PROTECT, related_name="alarms")
    frame = models.ForeignKey(Frame, models.PROTECT, related_name="+")
    incident = models.ForeignKey("incidents.Incident", models.PROTECT, null=True, related_name="alarms")
    track = models.PositiveIntegerField(null=True)
    model = models.CharField(max_length=100, blank=True, help_text="The model that raised it; empty if a person did.")
    score = models.FloatField(
        null=True, help_text="Its best so far. For the shipped model, the chance that it is smoke."
    )

    raised_at = models.DateTimeField(default=timezone.now, help_text="By the server's clock.")
    rang_at = models.DateTimeField(null=True)
    """The last time, since an undo or the end of a snooze makes it ring again."""
    first_seen_at = models.DateTimeField(help_text="The capture time of the first sign of it.")
    opened_at = models.DateTimeField(help_text="The capture time of the frame that opened it.")
    last_seen_at = models.DateTimeField(help_text="The capture time of `frame`.", db_index=True)
    heard_at = models.DateTimeField(default=timezone.now, help_text="When `frame` arrived.", db_index=True)
    is_old = models.BooleanField(default=False, help_text="Whether `frame` was over 30 minutes old when searched.")

    source_x = models.FloatField(help_text="Where the plume rises from, in 0..1 across the frame.")
    source_y = models.FloatField()
    bearing = models.FloatField(null=True, help_text="Of the plume's source, in degrees from true north.")
    bearing_error = models.FloatField(null=True, help_text="One standard deviation, in degrees.")
    misaim = models.CharField(max_length=8, blank=True, help_text="`stuck` or `moved` if the bearing is unreliable.")
    elevation = models.FloatField(null=True)
    range_m = models.FloatField(null=True, help_text="To where the line of sight meets the terrain.")
    range_error_m = models.FloatField(default=0)

    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    reason = models.CharField(max_length=16, choices=Reason, blank=True, help_text="Of the standing rejection.")
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    response_s = models.FloatField(null=True, help_text="From being raised to being acknowledged or answered.")

    lesson = models.CharField(max_length=8, blank=True, help_text="For training: `smoke`, `negative` or `unsure`.")
    is_reviewed = models.BooleanField(default=False, help_text="By a curator.")

    quieted_by = models.ForeignKey("quieting.Suppression", models.PROTECT, null=True, related_name="alarms")
    gave_way = models.CharField(max_length=16, choices=GaveWay, blank=True, help_text="Why it is not quiet.")
    superseded_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="The later alarm that rings for its plume."
    )
    is_look_alike = models.BooleanField(default=False, help_text="Whether it looks too like rejected alarms to ring.")
    appearance = models.BinaryField(null=True)
    """What the verifier saw, as 16-bit floats."""
    largest_area = models.FloatField(default=0)
    base_area = models.FloatField(default=0)
    """What growth is measured from: its size after its first minutes, or when its fire was said to be over."""

    likeness = Likeness()
    """Never stored. The queue works it out."""

    objects = Alarms.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["view", "track"], name="alarm_by_track"),
            models.Index(fields=["state", "raised_at"], name="alarm_by_state"),
            models.Index(fields=["view", "state", "heard_at"], name="alarm_by_view"),
            models.Index(fields=["is_reviewed", "view"], name="alarm_by_review"),
            models.Index(fields=["lesson", "sequence"], name="alarm_by_lesson"),
            # It holds all that the history's charts read.
            models.Index(fields=["raised_at", "state", "reason", "response_s", "view"], name="alarm_by_time"),
        ]

    def __str__(self) -> str:
        return gettext("Alarm %(number)s") % {"number": self.pk}

    def save(self, *arguments: Any, **options: Any) -> None:
        pause_retention([self.view_id])
        if arguments or options:
            super().save(*arguments, **options)
        else:
            save_row(self)

    def get_absolute_url(self) -> str:
        return reverse("alarm", args=[self.pk])

    def sites_to_notify(self) -> list[Site]:
        return [self.view.camera.site]

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(view__in=view_ids(scope))

    @property
    def is_new(self) -> bool:
        """Nobody has looked at it yet."""
        return self.state == State.OPEN and not self.acknowledged_at

    @property
    def is_glow(self) -> bool:
        """Raised by a fire's light or heat. It says nothing of how smoke looks, so it teaches nothing."""
        return self.model in GLOW_MODELS

    @property
    def standing_verdict(self) -> "Verdict | None":
        return self.verdicts.filter(undone_at=None).last()

    @property
    def sighting(self) -> Sighting | None:
        """None if the mast's place or the view's direction is unknown or in doubt."""
        site = self.view.camera.site
        return _sighting(self, site.latitude, site.longitude, site.elevation_m)

    def learn_from(self, verdict: "Verdict | None") -> None:
        """A wrong rejection would teach the model to miss a fire, so it counts only once a curator has seen it."""
        self.is_reviewed = bool(verdict and verdict.reviewed_by_id)
        if self.is_glow or (not self.model and self.frame.status == FrameStatus.NIGHT):
            self.lesson = Lesson.NONE
        elif verdict and (verdict.decision == Decision.CONFIRMED or verdict.reason == Reason.KNOWN_BURN):
            self.lesson = Lesson.SMOKE
        else:
            self.lesson = Lesson.NEGATIVE if self.is_reviewed else Lesson.NONE

    def could_be_same_fire(self, other: "Alarm | Member") -> bool:
        """For one in its surroundings."""
        return bool(self.sighting and other.sighting and could_be_one_fire(self.sighting.sight, other.sighting.sight))

    def later_alarms(self) -> list["Alarm"]:
        """Of the same plume: on its track, or from its spot soon after it was last seen."""
        soon = models.Q(opened_at__range=(self.last_seen_at, self.last_seen_at + SEEN_LATELY))
        later = self.view.alarms.filter(soon | models.Q(track=self.track, track__isnull=False), pk__gt=self.pk)
        return [
            one
            for one in later.order_by("id")
            if (self.track is not None and one.track == self.track)
            or self.rises_from(one.box)
            or one.rises_from(self.box)
        ]

    def rises_from(self, box: Box) -> bool:
        return box.grown(NEAR, NEAR).holds(self.source_x, self.source_y)


@prepared
def with_their_masts(alarm_ids: list[int]) -> models.QuerySet[Alarm]:
    return Alarm.objects.filter(pk__in=alarm_ids).select_related("view__camera__site").order_by("id")


class Detection(Boxed):
    frame = models.ForeignKey(Frame, models.CASCADE, related_name="detections")
    alarm = models.ForeignKey(Alarm, models.SET_NULL, null=True, related_name="detections")
    score = models.FloatField()

    def __str__(self) -> str:
        return f"Detection {self.pk}"


class Decision(models.TextChoices):
    CONFIRMED = "confirmed", _("Confirmed")
    REJECTED = "rejected", _("Rejected")


class Verdict(models.Model):
    """Never deleted: it is undone, or a later verdict on the same alarm overturns it."""

    alarm = models.ForeignKey(Alarm, models.PROTECT, related_name="verdicts")
    user = models.ForeignKey(User, models.PROTECT, related_name="verdicts")
    decision = models.CharField(max_length=16, choices=Decision)
    reason = models.CharField(max_length=16, choices=Reason, blank=True, help_text="For a rejection.")
    given_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.alarm_id}: {self.decision}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(alarm__view__in=view_ids(scope))
