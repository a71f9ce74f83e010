from datetime import UTC, datetime
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from plumewatch.apps.sequences.models import Frame, Sequence
from plumewatch.platform.api import BoxField
from plumewatch.platform.validators import printable

EARLIEST, LATEST = 1970, 2200


@extend_schema_field(serializers.DateTimeField)
class CaptureTimeField(serializers.Field[datetime, str, str, Any]):
    """Unlike DRF's own field, it leaves a time without a zone as it is, to be read in the site's."""

    default_error_messages = {"invalid": "Give an ISO 8601 time, such as 2026-07-14T13:05:00Z, or Unix seconds."}

    def to_internal_value(self, data: str) -> datetime:
        text = str(data).strip()
        try:
            is_unix = text.replace(".", "", 1).isdigit() and len(text.partition(".")[0]) in {9, 10}
            time = datetime.fromtimestamp(float(text), UTC) if is_unix else datetime.fromisoformat(text.upper())
        except ValueError:
            self.fail("invalid")
        # A bare date would put a whole day's frames at midnight.
        if not EARLIEST <= time.year <= LATEST or (not is_unix and len(text) <= len("2026-07-14")):
            self.fail("invalid")
        return time


class UploadSerializer(serializers.Serializer[Any]):
    image = serializers.FileField(allow_empty_file=True, help_text="A JPEG or PNG, up to 64 MiB and 120 megapixels.")
    preset = serializers.CharField(
        max_length=64, allow_blank=True, default="", validators=[printable], help_text="Leave out for a fixed camera."
    )
    captured_at = CaptureTimeField(
        required=False,
        allow_null=True,
        help_text="Read in the site's zone if it names none. Otherwise from EXIF, the file's name, or arrival.",
    )
    camera = serializers.CharField(
        max_length=100, required=False, help_text="Its name. Only an admin needs to give it."
    )


class DetectionSerializer(serializers.Serializer[Any]):
    box = BoxField()
    score = serializers.FloatField()
    alarm = serializers.IntegerField(source="alarm_id", allow_null=True)


class FrameSerializer(serializers.ModelSerializer[Frame]):
    camera = serializers.CharField(source="view.camera.name")
    preset = serializers.CharField(source="view.preset")
    image = serializers.SerializerMethodField()
    heat = serializers.SerializerMethodField(help_text="The model's heat map; null if nothing stirred it.")
    detections = DetectionSerializer(many=True)

    class Meta:
        model = Frame
        fields = [
            *["id", "camera", "view", "preset", "series", "captured_at", "received_at", "width", "height"],
            *["image", "heat", "status", "score", "smoke", "detections"],
        ]

    def get_image(self, frame: Frame) -> str:
        return reverse("api:frame-image", args=[frame.pk])

    def get_heat(self, frame: Frame) -> str | None:
        return reverse("api:frame-heat", args=[frame.pk]) if frame.heat else None


class SequenceSerializer(serializers.ModelSerializer[Sequence]):
    camera = serializers.CharField(source="view.camera.name", read_only=True)
    alarms: "serializers.PrimaryKeyRelatedField[Any]" = serializers.PrimaryKeyRelatedField(many=True, read_only=True)

    class Meta:
        model = Sequence
        fields = ["id", "camera", "view", "starts_at", "ends_at", "alarms"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["ends_at"] <= attrs["starts_at"] or attrs["ends_at"] - attrs["starts_at"] > Sequence.LONGEST:
            raise serializers.ValidationError({"ends_at": "It must lie after starts_at, by at most 6 hours."})
        return attrs
