from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers
from rest_framework.validators import UniqueValidator

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet import columns
from plumewatch.apps.maps.models import Proposal
from plumewatch.core.errors import InputError
from plumewatch.core.zones import find_zone
from plumewatch.web.api import Number, PlaceField
from plumewatch.web.site_filter import Visible


class Measure(serializers.FloatField):
    """Text is read as a camera list's cell is, with a decimal comma or in degrees and minutes."""

    def to_internal_value(self, data: Any) -> float:
        try:
            number = columns.read(str(self.field_name), data[:100].strip()) if isinstance(data, str) else data
        except InputError as error:
            raise serializers.ValidationError(str(error)) from error
        return super().to_internal_value(number)


MEASURES = {**serializers.ModelSerializer.serializer_field_mapping, models.FloatField: Measure}


class SiteSerializer(serializers.ModelSerializer[Site]):
    serializer_field_mapping = MEASURES

    class Meta:
        model = Site
        fields = ["id", "name", "latitude", "longitude", "elevation_m", "timezone"]
        extra_kwargs = {"timezone": {"help_text": "The zone in use. Send an empty one to take it from the position."}}

    def to_representation(self, instance: Site) -> dict[str, Any]:
        return super().to_representation(instance) | {"timezone": instance.zone.key}

    def validate_name(self, name: str) -> str:
        UniqueValidator(Site.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name

    def validate_timezone(self, name: str) -> str:
        return name and find_zone(name).key


class ViewSerializer(serializers.ModelSerializer[View]):
    serializer_field_mapping = MEASURES
    clock_skew_s = serializers.FloatField(read_only=True, allow_null=True, help_text="Null if under two minutes.")

    class Meta:
        model = View
        fields = [
            *["id", "camera", "preset", "azimuth", "fov", "tilt", "roll", "pose_error"],
            *["latest_frame", "skipped_frames"],
            *["is_watched", "health", "health_since", "heard_at", "is_night", "clock_skew_s"],
        ]
        read_only_fields = ["camera", "preset"]
        extra_kwargs = {
            "azimuth": {"help_text": "The one in use. For a fixed camera it is the camera's."},
            "fov": {"help_text": "The one in use. Send null for a preset to use the camera's."},
        }

    def to_representation(self, instance: View) -> dict[str, Any]:
        return super().to_representation(instance) | {"azimuth": instance.heading, "fov": instance.field_of_view}


class CameraSerializer(serializers.ModelSerializer[Camera]):
    serializer_field_mapping = MEASURES
    views = ViewSerializer(many=True, read_only=True)

    class Meta:
        model = Camera
        fields = [
            *["id", "name", "site", "azimuth", "fov", "footage", "patrols_itself", "sensitivity"],
            *["clock_timezone", "archived_at", "views"],
        ]

    def validate_name(self, name: str) -> str:
        UniqueValidator(Camera.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name


class AskingSerializer(serializers.Serializer[Any]):
    ask_first = serializers.BooleanField(
        default=False, help_text="Answer 409 in place of moving a site far, or of dropping a calibration."
    )


class LandmarkSerializer(serializers.Serializer[Any]):
    x = Number(0, 1)
    y = Number(0, 1)
    place = PlaceField()
    altitude_m = Number(-500, 9000, allow_null=True, default=None, help_text="Leave out to take it from the terrain.")
    miss = serializers.FloatField(read_only=True)


class CalibrationSerializer(serializers.Serializer[Any]):
    landmarks = serializers.ListField(child=LandmarkSerializer(), min_length=1, max_length=50)


class ProposalSerializer(serializers.ModelSerializer[Proposal]):
    reason = serializers.CharField(source="get_hindrance_display", help_text="The hindrance in words.")

    class Meta:
        model = Proposal
        exclude = ["basis", "aspect"]


class AcceptanceSerializer(serializers.Serializer[Any]):
    proposals = serializers.ListField(
        child=Visible(
            queryset=Proposal.objects.select_related("view__camera__site"),
            error_messages={"does_not_exist": _("One of these was accepted or matched again meanwhile.")},
        ),
        default=list,
        max_length=500,
        help_text="Their ids.",
    )


class SteeringSerializer(serializers.Serializer[Any]):
    alarm = Visible(queryset=Alarm.objects.all(), required=False, help_text="Aim at it, and zoom in.")
    x = Number(0, 1, allow_null=True, default=None, help_text="With `y`: centre this point of the live picture.")
    y = Number(0, 1, allow_null=True, default=None)
    zoom = Number(-1, 1, default=0, help_text="A share of the lens's range; negative to zoom out.")
    resume = serializers.BooleanField(default=False)


class RowSerializer(AskingSerializer):
    """The columns of a camera list. What is left out stays as it is."""

    id = Visible(
        queryset=Camera.objects.select_related("site", "connection"),
        required=False,
        help_text="The camera to change. `camera` then renames it, and `site` may be left out.",
    )
    is_new = serializers.BooleanField(
        default=False, help_text="Refuse a name that is taken, instead of changing that camera."
    )

    def get_fields(self) -> dict[str, Any]:
        def cell() -> serializers.CharField:
            return serializers.CharField(max_length=2000, required=False, allow_blank=True, trim_whitespace=False)

        return {name: cell() for name in columns.ACCEPTED} | super().get_fields()


class ListSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="CSV in UTF-8, or xlsx; up to 16 MiB.")
    preview = serializers.BooleanField(default=False, help_text="Only say what would happen.")
