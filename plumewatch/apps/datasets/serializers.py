from typing import Any

from rest_framework import serializers

from plumewatch.apps.datasets.models import Version
from plumewatch.core.errors import InputError
from plumewatch.vision.channels.data_models import DATA_MODELS
from plumewatch.vision.datasets.writer import Format
from plumewatch.vision.recordings.patterns import Pattern
from plumewatch.web.api import Names, Number
from plumewatch.web.site_filter import Visible
from plumewatch.web.validators import known_zone, printable


class VersionSerializer(serializers.ModelSerializer[Version]):
    created_by = serializers.CharField(source="created_by.username", allow_null=True)
    overturned = serializers.IntegerField(help_text="How many of the verdicts in it no longer stand.")

    class Meta:
        model = Version
        fields = ["id", "digest", "note", "created_at", "created_by", "overturned", "figures"]


def _sites(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(allow_blank=True), default=list, help_text=help_text)


class CutSerializer(serializers.Serializer[Any]):
    note = serializers.CharField(max_length=200, allow_blank=True, default="", validators=[printable])
    train = _sites("Sites' names. A site that no list names keeps its last split, or the one it was imported with.")
    val = _sites("Sites' names. If this names any, new sites go to training; otherwise they are shared out.")
    test = _sites("Sites' names.")


class DiffSerializer(serializers.Serializer[Any]):
    since = Visible(queryset=Version.objects.all())


class ExportSerializer(serializers.Serializer[Any]):
    format = serializers.ChoiceField([kind.value for kind in Format])
    data_model = serializers.ChoiceField(list(DATA_MODELS), default="rgb", help_text="Others give TIFFs, for YOLO.")


class ImportSerializer(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True, max_length=200), min_length=1)
    site = serializers.CharField(max_length=100, allow_blank=True, default="", validators=[printable])
    classes = Names(help_text="Those that are smoke, with commas between.")
    every = serializers.IntegerField(min_value=1, max_value=100_000, default=1, help_text="Of a video's frames.")
    interval_s = Number(0.001, 86_400, allow_null=True, default=None, help_text="Between frames that give no times.")
    timezone = serializers.CharField(allow_blank=True, default="", validators=[known_zone])
    pattern = serializers.CharField(
        allow_blank=True, default="", help_text="How the files are named, such as `{camera}/%d%m%y/%H%M%S`."
    )
    replace = serializers.BooleanField(default=False, help_text="The labels of pictures that are here already.")

    def validate_pattern(self, text: str) -> str:
        try:
            if text:
                Pattern(text)
        except InputError as error:
            raise serializers.ValidationError(str(error)) from error
        return text
