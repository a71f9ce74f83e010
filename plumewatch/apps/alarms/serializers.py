from typing import Any

from django.urls import reverse
from rest_framework import serializers

from plumewatch.apps.alarms.models import Alarm, Verdict
from plumewatch.platform.api import BoxField


class VerdictSerializer(serializers.ModelSerializer[Verdict]):
    user = serializers.CharField(source="user.username", read_only=True)
    overturn = serializers.BooleanField(
        write_only=True, default=False, help_text="Replace a different verdict. Without it, that answers 409."
    )

    class Meta:
        model = Verdict
        fields = ["id", "alarm", "decision", "reason", "overturn", "user", "given_at"]
        read_only_fields = ["given_at"]


class AlarmSerializer(serializers.ModelSerializer[Alarm]):
    site = serializers.CharField(source="view.camera.site.name")
    camera = serializers.CharField(source="view.camera.name")
    preset = serializers.CharField(source="view.preset")
    footage = serializers.CharField(source="view.camera.footage")
    box = BoxField()
    bearing = serializers.FloatField(allow_null=True, help_text="Of the plume's source, in degrees from true north.")
    image = serializers.SerializerMethodField()

    class Meta:
        model = Alarm
        fields: Any = [
            *[
                "id",
                "state",
                "site",
                "camera",
                "view",
                "preset",
                "footage",
                "score",
                "box",
                "bearing",
                "frame",
                "image",
            ],
            *["sequence", "model", "raised_at", "first_seen_at", "opened_at", "last_seen_at"],
        ]

    def get_image(self, alarm: Alarm) -> str:
        return reverse("api:frame-image", args=[alarm.frame_id])
