import re
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from plumewatch.apps.curation.models import Finding, SpotCheck
from plumewatch.apps.curation.reviews import ANSWERS, Seen

MOST_REVIEWED = 100


@extend_schema_field(str)
class SeenField(serializers.Field[tuple[int, Seen | None], Any, str, Any]):
    def to_internal_value(self, data: Any) -> tuple[int, Seen | None]:
        if not (match := re.fullmatch(r"(\d{1,18})(?::(\d{1,18})(?::(smoke|negative|unsure))?)?", str(data))):
            raise serializers.ValidationError("Give an alarm as the queue lists it, or its id alone.")
        return int(match[1]), None if match[2] is None else Seen(int(match[2]), match[3] or "")

    def to_representation(self, value: Any) -> str:
        return str(value.as_seen)


class GroupSerializer(serializers.Serializer[Any]):
    alarms = serializers.ListField(
        child=SeenField(), help_text="Each as `alarm id:standing verdict's id`, with `:lesson` if it was reviewed."
    )
    worth = serializers.FloatField()
    why = serializers.CharField()


class ReviewSerializer(serializers.Serializer[Any]):
    alarms = serializers.ListField(
        child=SeenField(),
        min_length=1,
        max_length=MOST_REVIEWED,
        help_text="As the queue lists them. One that someone has answered otherwise since then gives 409.",
    )
    answer = serializers.ChoiceField(ANSWERS, help_text="`agree`, `smoke`, `unsure`, or a reason to reject.")


class SpotCheckSerializer(serializers.ModelSerializer[SpotCheck]):
    finding = serializers.ChoiceField(Finding.choices)
    corrects = serializers.CharField(
        write_only=True, required=False, help_text="To change an answer: the finding that stands now."
    )

    class Meta:
        model = SpotCheck
        fields = ["id", "frame", "finding", "corrects", "sequence"]
        read_only_fields = ["frame", "sequence"]
