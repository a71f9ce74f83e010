from django.db import models
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.cameras.models import View, view_ids
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import turn
from plumewatch.web.validators import printable

FAR_TURN = 10
"""Further than a compass is usually out. A proposal that turns a view so far is not ticked for the admin."""


class TerrainFile(models.Model):
    name = models.CharField(max_length=255)
    digest = models.CharField(max_length=64, unique=True)
    file = models.CharField(max_length=200)
    west = models.FloatField()
    south = models.FloatField()
    east = models.FloatField()
    north = models.FloatField()
    cell_m = models.FloatField()

    class Meta:
        verbose_name = _("terrain file")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q()


class Layer(models.Model):
    """The service's own features: districts, roads, water points."""

    name = models.CharField(max_length=100, validators=[printable])
    colour = models.CharField(max_length=7, default="#2f7de1")
    count = models.PositiveIntegerField()
    geojson = models.TextField()

    class Meta:
        verbose_name = _("map layer")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q()


class Hindrance(models.TextChoices):
    HIDDEN = "hidden", _("Too little of the skyline is clear. Try again on a clear day.")
    FLAT = "flat", _("The horizon is too flat to tell one direction from another.")
    UNLIKE = (
        "unlike",
        _("This skyline is not the terrain's. Cloud, haze or trees may hide it, or the site is misplaced."),
    )
    AMBIGUOUS = "ambiguous", _("Another direction fits almost as well.")
    INEXACT = (
        "inexact",
        _("It would be too inexact. The ridge is near, the lens extreme or the site's position rounded."),
    )
    MISAIMED = "misaimed", _("The camera seems to be stuck or to have moved. See to that first.")
    NO_TERRAIN = "no_terrain", _("The terrain has no height under the mast.")
    NO_PICTURE = "no_picture", _("Its picture is missing from storage.")


class Proposal(models.Model):
    """What a view's skyline gave: a pose for an admin to accept, or why there is none."""

    view = models.OneToOneField(View, models.CASCADE, related_name="proposal")
    basis = models.JSONField(editable=False)
    frame_number = models.BigIntegerField(help_text="The id of the frame that was matched, which may since be deleted.")
    aspect = models.FloatField(default=16 / 9)
    hindrance = models.CharField(max_length=16, choices=Hindrance, blank=True, help_text="Empty if there is a pose.")
    azimuth = models.FloatField(null=True)
    fov = models.FloatField(null=True)
    tilt = models.FloatField(null=True)
    roll = models.FloatField(null=True)
    pose_error = models.FloatField(null=True)
    line = models.JSONField(default=list, help_text="The terrain's skyline under that pose, as points of the picture.")

    def __str__(self) -> str:
        return f"Proposal for view {self.view_id}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(view__in=view_ids(scope))

    @staticmethod
    def basis_of(view: View) -> list[float | None]:
        """What a proposal does not outlast a change in."""
        site, moved = view.camera.site, view.moved_at.timestamp() if view.moved_at else None
        return [
            site.latitude,
            site.longitude,
            site.elevation_m,
            view.heading,
            view.field_of_view,
            view.pose_error,
            moved,
        ]

    @property
    def is_current(self) -> bool:
        return self.basis == self.basis_of(self.view) and not self.view.misaim

    @property
    def turns_by(self) -> float | None:
        """From the listed azimuth."""
        listed = self.view.heading
        return None if listed is None or self.azimuth is None else abs(float(turn(listed, self.azimuth)))

    @property
    def turns_far(self) -> bool:
        return (self.turns_by or 0) > FAR_TURN
