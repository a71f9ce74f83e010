from django.db import models

from plumewatch.apps.cameras.models import View
from plumewatch.core.lease import Leasable


class ViewLease(Leasable):
    """Which worker is processing a view, and how far detection has got with it."""

    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="lease")
    taken_at = models.DateTimeField(null=True)
    timelines = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Lease on view {self.pk}"
