from django.db import models
from django.utils import timezone

from plumewatch.apps.cameras.models import View


class Candidate(models.Model):
    """A plume that opened an alarm, or would have on a more sensitive camera."""

    view = models.ForeignKey(View, models.CASCADE, related_name="+", db_index=False)
    first_seen_at = models.DateTimeField()
    number = models.PositiveIntegerField()
    """Its track's, since two may be first seen together."""
    rings_from = models.SmallIntegerField()
    """The lowest sensitivity at which it opens an alarm."""
    alarm = models.ForeignKey("alarms.Alarm", models.SET_NULL, null=True, related_name="+")
    is_quieted = models.BooleanField(default=False)
    """For one with no alarm: whether a mask, a snooze or a burn would have kept it quiet all along."""
    box = models.JSONField(null=True)
    """Round where it began and where it was last seen."""
    last_seen_at = models.DateTimeField(null=True)
    noted_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["view", "first_seen_at", "number"], name="suspect_once")]

    def __str__(self) -> str:
        return f"Candidate {self.pk}"
