import re
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from plumewatch.apps.curation.models import Finding, SpotCheck
from plumewatch.apps.curation.reviews import ANSWERS

MOST_REVIEWED = 100


@extend_schema_field(str)
class SeenField(serializers.Field[tuple[int, int | None], Any, str, Any]):
    def to_internal_value(self, data: Any) -> tuple[int, int | None]:
        if not (match := re.fullmatch(r"(\d{1,18})(?::(\d{1,18}))?", str(data))):
            raise serializers.ValidationError("Give an alarm's id, or `id:verdict` as the queue lists it.")
        return int(match[1]), None if match[2] is None else int(match[2])

    def to_representation(self, value: Any) -> str:
        return f"{value.pk}:{value.seen}"


class GroupSerializer(serializers.Serializer[Any]):
    alarms = serializers.ListField(child=SeenField(), help_text="Each as `alarm id:standing verdict's id`.")
    worth = serializers.FloatField()
    why = serializers.CharField()


class ReviewSerializer(serializers.Serializer[Any]):
    alarms = serializers.ListField(
        child=SeenField(),
        min_length=1,
        max_length=MOST_REVIEWED,
        help_text="As the queue lists them. One whose verdict has changed since then answers 409.",
    )
    answer = serializers.ChoiceField(ANSWERS, help_text="`agree`, `smoke`, `unsure`, or a reason to reject.")


class SpotCheckSerializer(serializers.ModelSerializer[SpotCheck]):
    finding = serializers.ChoiceField(Finding.choices)

    class Meta:
        model = SpotCheck
        fields = ["id", "frame", "finding", "sequence"]
        read_only_fields = ["frame", "sequence"]
