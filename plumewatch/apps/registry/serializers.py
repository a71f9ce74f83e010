from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.datasets.models import Version
from plumewatch.apps.registry.models import Comparison, Deployment, Schedule, StoredModel
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.inference.presets import NETWORKS
from plumewatch.vision.model_import.importer import HUB
from plumewatch.web.api import Names, Number
from plumewatch.web.validators import printable


def _text(most: int = 100, **options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=most, allow_blank=True, default="", validators=[printable], **options)


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    class Meta:
        model = Comparison
        fields = ["id", "live", "version", "figures", "known_footage", "created_at"]


class ModelSerializer(serializers.ModelSerializer[StoredModel]):
    overturned = serializers.IntegerField(help_text="How many alarms that it learnt from have another verdict now.")
    comparisons = ComparisonSerializer(many=True)

    class Meta:
        model = StoredModel
        fields = [
            *["id", "name", "provenance", "version", "parent", "facts", "overturned", "comparisons", "shadow_since"],
            "created_at",
        ]


class TrainingSerializer(serializers.Serializer[Any]):
    name = _text()
    licence = _text(help_text="The terms that the data puts on the weights.")
    version = serializers.PrimaryKeyRelatedField(
        queryset=Version.objects.all(), allow_null=True, default=None, help_text="By default a new one."
    )
    network = serializers.ChoiceField(list(NETWORKS), default="default")
    data_model = serializers.ChoiceField(list(DATA_MODELS), allow_blank=True, default="")
    budget = serializers.ChoiceField(["full", "small"], default="full")
    steps = serializers.IntegerField(min_value=1, allow_null=True, default=None)
    trials = serializers.IntegerField(min_value=0, default=0)
    imagenet = serializers.ChoiceField([True, False], default=True)
    seed = serializers.IntegerField(min_value=0, default=0)


class TuningSerializer(serializers.Serializer[Any]):
    model = serializers.PrimaryKeyRelatedField(
        queryset=StoredModel.objects.all(), allow_null=True, default=None, help_text="By default the live one."
    )
    steps = serializers.IntegerField(min_value=1, max_value=100_000, allow_null=True, default=None)


@extend_schema_field(bytes)
class OptionalFile(serializers.FileField):
    def get_value(self, dictionary: Any) -> Any:
        """A browser sends an empty field for no file."""
        return super().get_value(dictionary) or serializers.empty


class ModelImportSerializer(serializers.Serializer[Any]):
    file = OptionalFile(required=False, max_length=200, help_text="ONNX, .keras, or a zip or tar of a model's folder.")
    repository = _text(200, help_text="In place of a file: owner/name on Hugging Face.")
    name = _text()
    licence = _text()
    data_model = serializers.ChoiceField(list(DATA_MODELS), allow_blank=True, default="")
    threshold = Number(0.01, 0.99, allow_null=True, default=None)
    training_sites = Names(help_text="With commas between. They are left out of comparisons.")
    input_range = serializers.ChoiceField([255, 1], default=255, help_text="For Keras: the value of white.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("file" in attrs) == bool(attrs["repository"].removeprefix(HUB)):
            raise serializers.ValidationError("Give either a file or a repository.")
        return attrs


class PromotionSerializer(serializers.ModelSerializer[Deployment]):
    cameras = serializers.PrimaryKeyRelatedField(
        queryset=Camera.objects.all(), many=True, required=False, help_text="By default all, and any added later."
    )
    is_for_all = serializers.BooleanField(
        allow_null=True, default=None, help_text="If given, `cameras` must agree: none for all, or else at least one."
    )
    insist = serializers.BooleanField(
        write_only=True, default=False, help_text="Though it was not compared, or loses fires. Otherwise that is 409."
    )

    class Meta:
        model = Deployment
        fields = ["id", "model", "cameras", "insist", "is_for_all", "overruled", "created_at", "rolled_back_at"]
        read_only_fields = ["overruled", "created_at", "rolled_back_at"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        is_for_all, cameras = attrs.pop("is_for_all"), attrs.get("cameras")
        if is_for_all is False and not cameras:
            raise serializers.ValidationError({"cameras": _("Choose at least one, or promote it for all.")})
        if is_for_all and cameras:
            raise serializers.ValidationError({"cameras": _("Some are chosen. Promote it for those, or choose none.")})
        return attrs


class RollBackSerializer(serializers.Serializer[Any]):
    ask_first = serializers.BooleanField(default=False, help_text="Only say, with a 409, what would change.")


class ShadowSerializer(serializers.Serializer[Any]):
    on = serializers.BooleanField()


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    class Meta:
        model = Schedule
        fields = ["every_days", "promotes", "last_at"]
