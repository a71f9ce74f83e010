from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.models import User
from plumewatch.apps.cameras.models import view_ids
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.core.scope import Scope
from plumewatch.vision.labels.sheets import SHEET, Sheet


class Labelling(models.Model):
    """What curators and imports have said of a sequence. What its verdicts say is read from the alarms."""

    sequence = models.OneToOneField(Sequence, models.CASCADE, primary_key=True, related_name="labelling")
    document = models.JSONField(default=dict)
    plumes = models.PositiveIntegerField(default=0)
    revision = models.PositiveIntegerField(default=0)
    changed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    changed_at = models.DateTimeField(default=timezone.now)
    is_simulated = models.BooleanField(default=False)
    """For an import. Other footage is as its camera says."""
    split = models.CharField(max_length=8, blank=True)
    """That an import came with. Its site starts there."""

    def __str__(self) -> str:
        return f"Labels of sequence {self.pk}"

    @property
    def sheet(self) -> Sheet:
        return SHEET.validate_python(self.document)


class Finding(models.TextChoices):
    CLEAR = "clear", _("Clear")
    SMOKE = "smoke", _("Smoke")
    UNSURE = "unsure", _("Unsure")


class SpotCheck(models.Model):
    """A frame that the detector passed, drawn at random for a person to look at."""

    frame = models.OneToOneField(Frame, models.CASCADE, related_name="+")
    finding = models.CharField(max_length=8, choices=Finding, blank=True)
    sequence = models.ForeignKey(Sequence, models.PROTECT, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Spot check {self.pk}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(frame__view__in=view_ids(scope))
