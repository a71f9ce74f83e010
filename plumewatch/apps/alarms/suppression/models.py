from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import View, is_near_a_site
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import Place


class Kind(models.TextChoices):
    MASK = "mask", _("Mask")
    SNOOZE = "snooze", _("Snooze")
    BURN = "burn", _("Planned burn")
    REJECTION = "rejection", _("Rejection")


class Suppressions(models.QuerySet["Suppression"]):
    def standing(self) -> "Suppressions":
        """In force, or still to come."""
        unended = self.filter(models.Q(ends_at=None) | models.Q(ends_at__gt=timezone.now()))
        return unended.select_related("view__camera__site", "created_by").order_by("ends_at", "id")


class Suppression(models.Model):
    """It is ended and never deleted, since the alarms that it quieted name it."""

    kind = models.CharField(max_length=16, choices=Kind)
    note = models.CharField(max_length=200, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    starts_at = models.DateTimeField(default=timezone.now)
    ends_at = models.DateTimeField(null=True, db_index=True, help_text="Null only for a mask.")

    view = models.ForeignKey(View, models.PROTECT, null=True, related_name="suppressions")
    outline = models.JSONField(null=True, help_text="Corners in 0..1 of the picture.")
    alarm = models.ForeignKey("alarms.Alarm", models.PROTECT, null=True, related_name="suppressions")
    plume_area = models.FloatField(null=True)
    """How large that alarm's plume had been."""
    seen_until = models.DateTimeField(null=True)
    """The capture time of its latest frame."""

    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    radius_m = models.FloatField(null=True)

    objects = Suppressions.as_manager()

    class Meta:
        verbose_name = _("suppression")

    def __str__(self) -> str:
        return " · ".join(str(part) for part in (self.get_kind_display(), self.view, self.note) if part)

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return scope.by_first_of(cls, "view", otherwise=models.Q(is_near_a_site(scope)))

    @property
    def has_begun(self) -> bool:
        return self.starts_at <= timezone.now()

    @property
    def is_whole_view(self) -> bool:
        return bool(self.outline == [[0, 0], [1, 0], [1, 1], [0, 1]])

    @property
    def place(self) -> Place | None:
        return None if self.latitude is None or self.longitude is None else Place(self.latitude, self.longitude)
