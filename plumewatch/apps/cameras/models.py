from datetime import timedelta
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.cameras.validators import between, known_zone, printable
from plumewatch.vision.capture_time import find_zone

SILENT_AFTER = timedelta(minutes=10)


class Site(models.Model):
    """A mast."""

    name = models.CharField(max_length=100, validators=[printable])
    latitude = models.FloatField(null=True, blank=True, validators=between(-90, 90))
    longitude = models.FloatField(null=True, blank=True, validators=between(-180, 180))
    elevation_m = models.FloatField(null=True, blank=True, validators=between(-500, 9000))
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
    latest_frame = models.ForeignKey("sequences.Frame", models.SET_NULL, null=True, editable=False, related_name="+")
    """The last to arrive."""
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

    @property
    def is_silent(self) -> bool:
        return not self.latest_frame or timezone.now() - self.latest_frame.received_at > SILENT_AFTER
