import math
import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from PIL import Image
from rest_framework import serializers

from plumewatch.apps.frames.models import Frame
from plumewatch.vision.recordings.capture_time import capture_time
from plumewatch.web.api import BoxField
from plumewatch.web.validators import printable

EARLIEST, LATEST = 1971, 2200
_UNKNOWN_ZONE = timezone(timedelta(0), "unknown")


@extend_schema_field(serializers.DateTimeField)
class CaptureTimeField(serializers.Field[datetime | None, str, str, Any]):
    """Unlike DRF's own field, it leaves a time without a zone as it is, to be read in the site's."""

    default_error_messages = {"invalid": "Give an ISO 8601 time, such as 2026-07-14T13:05:00Z, or Unix seconds."}

    def to_internal_value(self, data: str) -> datetime | None:
        """None for a time that no working clock gives, so that the frame is still taken."""
        text, time = str(data).strip().upper(), None
        with suppress(ValueError):
            # A bare date would put a whole day's frames at midnight.
            time = datetime.fromisoformat(text) if len(text) > len("2026-07-14") and not text.isdigit() else None
        if not time and (spelt := capture_time(Image.Exif(), text, _UNKNOWN_ZONE)):
            time = spelt.replace(tzinfo=None) if spelt.tzinfo is _UNKNOWN_ZONE else spelt
        if not time and not re.fullmatch(r"-?\d+(\.\d+)?", text):
            self.fail("invalid")
        return time if time and EARLIEST <= time.year <= LATEST else None


class PanField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        """Heads count from -180 or from 0, and some count on past a full turn."""
        if not math.isfinite(pan := super().to_internal_value(data)):
            self.fail("invalid")
        return pan


class UploadSerializer(serializers.Serializer[Any]):
    image = serializers.FileField(
        allow_empty_file=True, help_text="A JPEG, PNG or thermal TIFF, up to 64 MiB and 120 megapixels."
    )
    preset = serializers.CharField(
        max_length=64, allow_blank=True, default="", validators=[printable], help_text="Leave out for a fixed camera."
    )
    pan = PanField(
        required=False,
        allow_null=True,
        help_text="For a camera that turns: where the picture's centre points, in degrees from true north.",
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
    detections = DetectionSerializer(source="findings", many=True)

    class Meta:
        model = Frame
        fields = [
            *["id", "camera", "view", "preset", "series", "pan", "captured_at", "received_at", "width", "height"],
            *["image", "heat", "status", "score", "smoke", "detections"],
        ]

    def get_image(self, frame: Frame) -> str:
        return reverse("api:frame-image", args=[frame.pk])

    def get_heat(self, frame: Frame) -> str | None:
        return reverse("api:frame-heat", args=[frame.pk]) if frame.heat else None
