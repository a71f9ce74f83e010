from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydantic import ConfigDict, TypeAdapter

from plumewatch.apps.cameras.models import Site, View
from plumewatch.core.scope import Scope
from plumewatch.vision.health.condition import Condition

_stored: TypeAdapter[Condition | None] = TypeAdapter(
    Condition | None, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


class Appearance(models.Model):
    """How a view's pictures usually look, and how they look now."""

    view = models.OneToOneField(View, models.CASCADE, primary_key=True, related_name="appearance")
    stored = models.TextField()
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Appearance of view {self.pk}"

    @property
    def condition(self) -> Condition:
        condition = _stored.validate_json(self.stored)
        assert condition
        return condition

    @staticmethod
    def text_of(condition: Condition) -> str:
        return _stored.dump_json(condition).decode()


class Topic(models.TextChoices):
    FAULT = "fault", _("Camera fault")
    RECOVERY = "recovery", _("Camera recovered")
    GLOW = "glow", _("Glow at night")  # Only in stored notices: a glow is an alarm.
    STORAGE = "storage", _("Storage is short")
    MODEL = "model", _("Model fault")


class Notice(models.Model):
    """News that is not an alarm: it neither flashes nor sounds."""

    topic = models.CharField(max_length=16, choices=Topic)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    site = models.ForeignKey("cameras.Site", models.SET_NULL, null=True, related_name="+")
    view = models.ForeignKey(View, models.SET_NULL, null=True, related_name="notices")
    frame = models.ForeignKey("sequences.Frame", models.PROTECT, null=True, related_name="notices")
    box = models.JSONField(null=True, help_text="Of a glow.")

    def __str__(self) -> str:
        return f"{self.get_topic_display()}: {self.text}"

    def get_absolute_url(self) -> str:
        return (
            reverse("view", args=[self.view_id])
            if self.view_id
            else reverse("storage" if self.topic == Topic.STORAGE else "cameras")
        )

    def sites_to_notify(self) -> list[Site | None]:
        return [self.site]

    @classmethod
    def site_filter(cls, scope: Scope) -> models.Q:
        return models.Q(site__in=scope.sites)
