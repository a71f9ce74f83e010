from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from pydantic import TypeAdapter, ValidationError
from rest_framework import serializers

from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Sequence
from plumewatch.core.errors import describe
from plumewatch.vision.labels.merging import Side
from plumewatch.vision.labels.sheets import SHEET, Plume
from plumewatch.web.site_filter import Visible


@extend_schema_field(dict)
class DocumentField(serializers.Field[Any, Any, Any, Any]):
    def __init__(self, adapter: TypeAdapter[Any], **options: Any) -> None:
        super().__init__(**options)
        self._adapter, self._options = adapter, options

    def __deepcopy__(self, memo: Any) -> "DocumentField":
        return DocumentField(self._adapter, **self._options)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return self._adapter.validate_python(data)
        except ValidationError as error:
            raise serializers.ValidationError(describe(error)) from error

    def to_representation(self, value: Any) -> Any:
        return self._adapter.dump_python(value, mode="json")


class LabelsSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(min_value=0)
    changed_by = serializers.CharField(read_only=True, allow_null=True)
    sheet = DocumentField(SHEET)
    base = DocumentField(
        SHEET, write_only=True, required=False, help_text="The sheet that you started from, to merge with others' work."
    )
    keep = serializers.ChoiceField(
        get_args(Side), write_only=True, required=False, help_text="Whose change stands where the merge has a clash."
    )
    frames = serializers.JSONField(read_only=True)


class PlumeSerializer(serializers.Serializer[Any]):
    plume = DocumentField(TypeAdapter(Plume))


class SequenceSerializer(serializers.ModelSerializer[Sequence]):
    serializer_related_field = Visible
    camera = serializers.CharField(source="view.camera.name", read_only=True)
    alarms: "serializers.PrimaryKeyRelatedField[Any]" = serializers.PrimaryKeyRelatedField(many=True, read_only=True)

    class Meta:
        model = Sequence
        fields = ["id", "name", "camera", "view", "starts_at", "ends_at", "alarms"]
        read_only_fields = ["name"]
        extra_kwargs = {"view": {"queryset": View.objects.filter(is_imported=False)}}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["ends_at"] <= attrs["starts_at"] or attrs["ends_at"] - attrs["starts_at"] > Sequence.LONGEST:
            raise serializers.ValidationError({"ends_at": "It must lie after starts_at, by at most 6 hours."})
        return attrs
