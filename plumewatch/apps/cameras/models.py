from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.platform.validators import between, known_zone, printable
from plumewatch.vision.capture_time import find_zone
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.pinhole import Pose

SILENT_AFTER = timedelta(minutes=10)
BLIND_AFTER_FRESH_STARTS = 4


class Site(models.Model):
    """A mast."""

    name = models.CharField(max_length=100, validators=[printable])
    latitude = models.FloatField(null=True, blank=True, validators=between(-90, 90))
    longitude = models.FloatField(null=True, blank=True, validators=between(-180, 180))
    elevation_m = models.FloatField(
        null=True, blank=True, validators=between(-500, 9000), help_text="Of the cameras, above sea level."
    )
    timezone = models.CharField(
        max_length=64, default="UTC", validators=[known_zone], help_text="The zone of capture times that name none."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("name"), name="site_name", violation_error_message="That name is taken.")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return find_zone(self.timezone)

    @property
    def place(self) -> Place | None:
        return None if self.latitude is None or self.longitude is None else Place(self.latitude, self.longitude)


class Footage(models.TextChoices):
    LIVE = "live", _("Live")
    SIMULATED = "simulated", _("Simulated")
    REPLAYED = "replayed", _("Replayed")


class Camera(models.Model):
    site = models.ForeignKey(Site, models.PROTECT, related_name="cameras")
    name = models.CharField(max_length=100, validators=[printable])
    azimuth = models.FloatField(
        null=True, blank=True, validators=between(0, 360), help_text="Where a fixed camera points, from true north."
    )
    fov = models.FloatField(
        null=True, blank=True, validators=between(0.1, 179), help_text="The horizontal field of view, in degrees."
    )
    footage = models.CharField(max_length=16, choices=Footage, default=Footage.LIVE)

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("name"), name="camera_name", violation_error_message="That name is taken.")
        ]

    def __str__(self) -> str:
        return self.name


class View(models.Model):
    """One preset of a camera. It comes into being with its first frame."""

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="views")
    preset = models.CharField(max_length=64, blank=True, validators=[printable], help_text="Empty for a fixed camera.")
    azimuth = models.FloatField(null=True, blank=True, validators=between(0, 360), help_text="Overrides the camera's.")
    fov = models.FloatField(null=True, blank=True, validators=between(0.1, 179), help_text="Overrides the camera's.")
    tilt = models.FloatField(null=True, blank=True, validators=between(-80, 80), help_text="Positive upwards.")
    roll = models.FloatField(default=0, validators=between(-45, 45), help_text="Positive when the right side dips.")
    pose_error = models.FloatField(
        null=True, blank=True, validators=between(0.01, 45), help_text="In degrees; null if never calibrated."
    )
    landmarks = models.JSONField(default=list, editable=False)
    latest_frame = models.ForeignKey("sequences.Frame", models.SET_NULL, null=True, editable=False, related_name="+")
    """The last to arrive."""
    fresh_starts = models.PositiveBigIntegerField(default=0, editable=False)
    """Frames in a row that had nothing to be compared with."""
    skipped_frames = models.PositiveBigIntegerField(default=0, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["camera", "preset"], name="view_preset")]

    def __str__(self) -> str:
        if not self.preset:
            return self.camera.name
        return gettext("%(camera)s, preset %(preset)s") % {"camera": self.camera.name, "preset": self.preset}

    @property
    def heading(self) -> float | None:
        """A preset does not inherit the camera's azimuth: a wrong bearing is worse than none."""
        return self.camera.azimuth if self.azimuth is None and not self.preset else self.azimuth

    @property
    def field_of_view(self) -> float | None:
        return self.camera.fov if self.fov is None else self.fov

    def pose(self, aspect: float | None = None) -> Pose | None:
        """For pictures of a given shape; by default the latest one's."""
        if self.heading is None or self.field_of_view is None:
            return None
        aspect = aspect or (self.latest_frame.aspect if self.latest_frame else 16 / 9)
        return Pose(self.heading, self.field_of_view, aspect, self.tilt or 0, self.roll)

    @property
    def is_unsettled(self) -> bool:
        return self.fresh_starts >= BLIND_AFTER_FRESH_STARTS

    @property
    def is_silent(self) -> bool:
        return not self.latest_frame or timezone.now() - self.latest_frame.received_at > SILENT_AFTER
