from typing import Any

from django.urls import reverse
from rest_framework import serializers

from plumewatch.apps.alarms.models import Alarm, Reason, Verdict
from plumewatch.apps.alarms.suppression.services import LONGEST_SNOOZE_MIN
from plumewatch.apps.frames.models import Frame
from plumewatch.web.api import BoxField, Number
from plumewatch.web.site_filter import Visible
from plumewatch.web.validators import plausible_day

MOST_SELECTED = 2000


class Ids(serializers.ListField):
    child = serializers.IntegerField(min_value=1, max_value=2**63 - 1)

    def __init__(self) -> None:
        super().__init__(min_length=1, max_length=MOST_SELECTED)


class AskFirst(serializers.BooleanField):
    def __init__(self) -> None:
        about = "If the act is doubtful, do nothing and answer 409 with `needs_confirmation` and a question."
        super().__init__(write_only=True, default=False, help_text=about)


class VerdictSerializer(serializers.ModelSerializer[Verdict]):
    serializer_related_field = Visible
    user = serializers.CharField(source="user.username", read_only=True)
    overturn = serializers.BooleanField(
        write_only=True, default=False, help_text="Replace a different verdict. Without it, that answers 409."
    )
    ask_first = AskFirst()

    class Meta:
        model = Verdict
        fields = ["id", "alarm", "decision", "reason", "overturn", "ask_first", "user", "given_at", "undone_at"]
        read_only_fields = ["given_at", "undone_at"]


class RejectionSerializer(serializers.Serializer[Any]):
    alarms = Ids()
    reason = serializers.ChoiceField(Reason.choices)
    seen_at = serializers.DateTimeField(
        required=False,
        validators=[plausible_day],
        help_text="When you read them. One that has since rung again, been acknowledged by someone else, "
        "or had another alarm of its fire confirmed, is left.",
    )


class UndoingSerializer(serializers.Serializer[Any]):
    verdicts = Ids()


class SelectionSerializer(serializers.Serializer[Any]):
    verdicts = VerdictSerializer(many=True, help_text="Those that were given, or undone.")
    left = serializers.ListField(child=serializers.IntegerField(), help_text="The ids that nothing was done to.")


class AlarmSerializer(serializers.ModelSerializer[Alarm]):
    site = serializers.CharField(source="view.camera.site.name")
    camera = serializers.CharField(source="view.camera.name")
    preset = serializers.CharField(source="view.preset")
    footage = serializers.CharField(source="view.camera.footage")
    box = BoxField()
    image = serializers.SerializerMethodField()
    is_glow = serializers.BooleanField(help_text="Whether a fire's light or heat raised it, and not smoke.")
    acknowledged_by = serializers.CharField(source="acknowledged_by.username", allow_null=True)

    class Meta:
        model = Alarm
        fields: Any = [
            *["id", "state", "reason", "incident", "site", "camera", "view", "preset", "footage"],
            *["score", "box", "source_x", "source_y", "bearing", "bearing_error", "misaim", "range_m"],
            *["frame", "image", "sequence", "model", "raised_at", "first_seen_at", "opened_at", "last_seen_at"],
            *["acknowledged_at", "acknowledged_by", "quieted_by", "is_look_alike", "gave_way", "lesson", "is_reviewed"],
            *["superseded_by", "is_glow", "is_old"],
        ]

    def get_image(self, alarm: Alarm) -> str:
        return reverse("api:frame-image", args=[alarm.frame_id])


alarm_as_json = AlarmSerializer().to_representation
"""Made once, since building a serializer's fields takes many times as long as using them."""


class SourceSerializer(serializers.Serializer[Any]):
    x = Number(0, 1, help_text="Where the smoke leaves the ground, from the left of the picture.")
    y = Number(0, 1, help_text="From the top.")


class ByHandSerializer(SourceSerializer):
    frame = Visible(queryset=Frame.objects.filter(view__is_imported=False))
    ask_first = AskFirst()


class SnoozeSerializer(serializers.Serializer[Any]):
    minutes = serializers.IntegerField(min_value=1, max_value=LONGEST_SNOOZE_MIN)
