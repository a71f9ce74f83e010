from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plumewatch.core.scope import Scope


class Action(models.TextChoices):
    RAISED = "raised", _("Raised")
    RANG_AGAIN = "rang_again", _("Rings again")
    QUIETED = "quieted", _("Quieted")
    ACKNOWLEDGED = "acknowledged", _("Acknowledged")
    CONFIRMED = "confirmed", _("Confirmed")
    REJECTED = "rejected", _("Rejected")
    REVIEWED = "reviewed", _("Reviewed")
    UNDONE = "undone", _("Undone")
    SOURCE_MARKED = "source_marked", _("Source marked")
    REPORTED = "reported", _("Fire reported")
    PLACED = "placed", _("Placed")
    MERGED = "merged", _("Took in")
    SPLIT = "split", _("Split")
    STATE = "state", _("State changed")
    OWNER = "owner", _("Owner changed")
    REFERENCE = "reference", _("Dispatch reference")
    NOTE = "note", _("Note")
    NOTIFIED = "notified", _("Message sent")
    NOTICE = "notice", _("Notice")
    STEERED = "steered", _("Camera steered")
    ADDED = "added", _("Added")
    CHANGED = "changed", _("Changed")
    REMOVED = "removed", _("Removed")


class Entry(models.Model):
    """Never changed or deleted."""

    time = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", help_text="Null for Plumewatch itself."
    )
    action = models.CharField(max_length=16, choices=Action)
    detail = models.TextField(blank=True)
    alarm = models.ForeignKey("alarms.Alarm", models.PROTECT, null=True, related_name="entries")
    incident = models.ForeignKey("incidents.Incident", models.PROTECT, null=True, related_name="entries")

    class Meta:
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return f"{self.action}: {self.detail}"

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return scope.by_first_of(cls, "alarm", "incident", otherwise=models.Q(user=scope.user_id or 0))
