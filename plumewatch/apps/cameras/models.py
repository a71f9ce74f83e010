from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import models
from django.db.models.functions import Abs, Cos, Lower, Radians
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plumewatch.core.scope import Scope
from plumewatch.core.zones import find_zone, zone_at
from plumewatch.vision.geometry.earth import DEGREE_M, Place
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.web.validators import between, known_zone, printable

SILENT_AFTER = timedelta(minutes=10)
SKIPS_SHOWN_FOR = timedelta(minutes=5)
BLIND_AFTER_FRESH_STARTS = 4
SKEW_SHOWN_FROM_S = 120
SITE_REACH_M = 40_000
"""A phoned-in fire or a planned burn concerns every site this near."""
STEERED = "steered"
"""The preset under which pictures go while an operator has the head. They are shown, and not searched."""


class Site(models.Model):
    """A mast."""

    name = models.CharField(max_length=100, validators=[printable])
    latitude = models.FloatField(null=True, blank=True, validators=between(-90, 90))
    longitude = models.FloatField(null=True, blank=True, validators=between(-180, 180))
    elevation_m = models.FloatField(
        null=True, blank=True, validators=between(-500, 9000), help_text="Of the cameras, above sea level."
    )
    timezone = models.CharField(
        max_length=64, blank=True, validators=[known_zone], help_text="Empty to take it from the position."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("name"), name="site_name", violation_error_message="That name is taken.")
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(pk__in=scope.sites)

    @property
    def zone(self) -> ZoneInfo:
        """UTC only for a site with neither a zone nor a position."""
        if self.timezone:
            return find_zone(self.timezone)
        return zone_at(*self.place) if self.place else ZoneInfo("UTC")

    @property
    def place(self) -> Place | None:
        return None if self.latitude is None or self.longitude is None else Place(self.latitude, self.longitude)


class Footage(models.TextChoices):
    LIVE = "live", _("Live")
    SIMULATED = "simulated", _("Simulated")
    REPLAYED = "replayed", _("Replayed")


IMPORTED = "imported"
"""The footage of a camera that only stands for an imported dataset's."""


class Installed(models.Manager["Camera"]):
    def get_queryset(self) -> models.QuerySet["Camera"]:
        return super().get_queryset().exclude(footage=IMPORTED)


class Camera(models.Model):
    site = models.ForeignKey(Site, models.PROTECT, related_name="cameras")
    name = models.CharField(max_length=100, validators=[printable])
    azimuth = models.FloatField(
        null=True, blank=True, validators=between(0, 360), help_text="Where a fixed camera points, from true north."
    )
    fov = models.FloatField(
        null=True, blank=True, validators=between(0.1, 179), help_text="The horizontal field of view, in degrees."
    )
    before_calibration = models.JSONField(default=dict, editable=False)
    """The azimuth and fov that calibration replaced. A camera list that still has them does not bring them back."""
    clock_timezone = models.CharField(
        max_length=64, blank=True, validators=[known_zone], help_text="Its clock's zone, if that is not the site's."
    )
    footage = models.CharField(max_length=16, choices=Footage, default=Footage.LIVE)
    patrols_itself = models.BooleanField(default=False, help_text="Frames with no preset are sorted by what they show.")
    sensitivity = models.SmallIntegerField(default=0, editable=False, help_text="From -2 to 2; see /sensitivity/.")
    added_at = models.DateTimeField(default=timezone.now, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False, help_text="Since when it is switched off.")
    told_severity = models.PositiveSmallIntegerField(default=0, editable=False)
    """The gravest fault that a notice has reported since the camera was last healthy."""

    objects = Installed()
    with_imported = models.Manager["Camera"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="camera_name",
                condition=~models.Q(footage=IMPORTED),
                violation_error_message="That name is taken.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(site__in=scope.sites)

    @property
    def clock_zone(self) -> ZoneInfo:
        """The zone of capture times that name none."""
        return find_zone(self.clock_timezone) if self.clock_timezone else self.site.zone


class Health(models.TextChoices):
    OK = "ok", _("OK")
    LATE = "late", _("Late")
    OFFLINE = "offline", _("Offline")
    FROZEN = "frozen", _("Frozen")
    STUCK = "stuck", _("Stuck")
    COVERED = "covered", _("Covered")
    BLURRED = "blurred", _("Blurred")
    MOVED = "moved", _("Moved")


MISAIMED = (Health.STUCK, Health.MOVED)


class Views(models.QuerySet["View"]):
    def watched(self) -> "Views":
        return self.filter(is_watched=True)


class View(models.Model):
    """One preset of a camera. It comes into being when it is listed, or else with its first frame.

    A fixed camera's azimuth and field of view are stored on the camera, which has them before it has a view.
    """

    camera = models.ForeignKey(Camera, models.CASCADE, related_name="views")
    preset = models.CharField(max_length=64, blank=True, validators=[printable], help_text="Empty for a fixed camera.")
    azimuth = models.FloatField(null=True, blank=True, validators=between(0, 360), help_text="Of a preset.")
    fov = models.FloatField(null=True, blank=True, validators=between(0.1, 179), help_text="A preset's own.")
    tilt = models.FloatField(null=True, blank=True, validators=between(-80, 80), help_text="Positive upwards.")
    roll = models.FloatField(default=0, validators=between(-45, 45), help_text="Positive when the right side dips.")
    pose_error = models.FloatField(
        null=True, blank=True, validators=between(0.01, 45), help_text="In degrees; null if never calibrated."
    )
    landmarks = models.JSONField(default=list, editable=False)
    before_calibration = models.JSONField(default=dict, editable=False)
    """As on a camera, for a preset."""
    latest_frame = models.ForeignKey("sequences.Frame", models.SET_NULL, null=True, editable=False, related_name="+")
    """The last to arrive."""
    fresh_starts = models.PositiveBigIntegerField(default=0, editable=False)
    """Frames in a row that failed, or had nothing to be compared with."""
    skipped_frames = models.PositiveBigIntegerField(default=0, editable=False)
    skipped_lately = models.PositiveBigIntegerField(default=0, editable=False)
    """In the spell of skipping that lasted until `skipped_at`."""
    skipped_at = models.DateTimeField(null=True, editable=False)
    stored_bytes = models.BigIntegerField(default=0, editable=False)
    scene = models.BinaryField(null=True)
    """What it shows, for a camera whose frames are sorted by that."""

    is_imported = models.BooleanField(default=False, editable=False)
    is_watched = models.BooleanField(default=True, help_text="False retires it from health, until its next frame.")
    was_watched = models.BooleanField(default=False, editable=False)
    """When its camera was archived."""
    health = models.CharField(max_length=8, choices=Health, default=Health.OK, editable=False)
    health_since = models.DateTimeField(default=timezone.now, editable=False)
    heard_at = models.DateTimeField(null=True, editable=False, help_text="The last picture, repeat or heartbeat.")
    changed_at = models.DateTimeField(null=True, editable=False)
    content_key = models.CharField(max_length=16, blank=True, editable=False)
    pace_s = models.FloatField(default=0, editable=False)
    """The longest that it has lately taken between pictures."""
    picture_fault = models.CharField(max_length=8, blank=True, editable=False)
    looks_like = models.CharField(max_length=8, blank=True, editable=False)
    """The fault that the latest frames suggest. It becomes `picture_fault` once it has lasted."""
    is_night = models.BooleanField(default=False, editable=False)
    moved_at = models.DateTimeField(null=True, editable=False)
    """When a new scene was last accepted. Alarms that were rejected before then showed another scene."""

    objects = Views.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["camera", "preset"], name="view_preset")]

    def __str__(self) -> str:
        return view_name(self.camera.name, self.preset)

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(camera__site__in=scope.sites)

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
        return not self.heard_at or timezone.now() - self.heard_at > SILENT_AFTER

    @property
    def misaim(self) -> str:
        """`stuck` or `moved` if it may not be looking where its pose and masks say."""
        return next((fault for fault in (self.looks_like, self.picture_fault) if fault in MISAIMED), "")

    @property
    def clock_skew_s(self) -> float | None:
        """How far ahead of ours the camera's clock was at its latest picture; None if that is not worth telling."""
        frame = self.latest_frame
        skew_s = (frame.captured_at - frame.received_at).total_seconds() if frame else 0
        return skew_s if abs(skew_s) >= SKEW_SHOWN_FROM_S and self.camera.footage == Footage.LIVE else None


def view_name(camera: str, preset: str) -> str:
    return gettext("%(camera)s, preset %(preset)s") % {"camera": camera, "preset": preset} if preset else camera


def view_ids(scope: Scope) -> models.QuerySet[Any]:
    return scope.of(View.objects.all()).values("pk")


def sites_near(scope: Scope, latitude: Any, longitude: Any) -> models.QuerySet[Any]:
    """The coordinates are query expressions."""
    north, east = Abs(models.F("latitude") - latitude), Abs(models.F("longitude") - longitude)
    sites: models.QuerySet[Any] = scope.of(Site.objects.alias(north=north, east=east * Cos(Radians("latitude"))))
    return sites.filter(north__lte=SITE_REACH_M / DEGREE_M, east__lte=SITE_REACH_M / DEGREE_M)


def is_near_a_site(scope: Scope) -> models.Exists:
    """For rows that have a latitude and a longitude."""
    place = (models.ExpressionWrapper(models.OuterRef(name), models.FloatField()) for name in Place._fields)
    return models.Exists(sites_near(scope, *place))
