from typing import Any

from rest_framework import serializers
from rest_framework.validators import UniqueValidator

from plumewatch.apps.alarms.incidents.grouping import update_bearings
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet import columns
from plumewatch.apps.fleet.services import change_view
from plumewatch.web.api import Number, PlaceField
from plumewatch.web.site_filter import Visible


class SiteSerializer(serializers.ModelSerializer[Site]):
    class Meta:
        model = Site
        fields = ["id", "name", "latitude", "longitude", "elevation_m", "timezone"]

    def update(self, instance: Site, validated_data: dict[str, Any]) -> Site:
        site = super().update(instance, validated_data)
        update_bearings(View.objects.filter(camera__site=site))
        return site

    def validate_name(self, name: str) -> str:
        UniqueValidator(Site.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name


class ViewSerializer(serializers.ModelSerializer[View]):
    clock_skew_s = serializers.FloatField(read_only=True, allow_null=True, help_text="Null if under two minutes.")

    class Meta:
        model = View
        fields = [
            "id",
            "camera",
            "preset",
            "azimuth",
            "fov",
            "tilt",
            "roll",
            "pose_error",
            "latest_frame",
            "skipped_frames",
            *["is_watched", "health", "health_since", "heard_at", "is_night", "clock_skew_s"],
        ]
        read_only_fields = ["camera", "preset"]

    def update(self, instance: View, validated_data: dict[str, Any]) -> View:
        return change_view(instance, **validated_data)


class CameraSerializer(serializers.ModelSerializer[Camera]):
    views = ViewSerializer(many=True, read_only=True)

    class Meta:
        model = Camera
        fields = ["id", "name", "site", "azimuth", "fov", "footage", "patrols_itself", "sensitivity", "views"]

    def update(self, instance: Camera, validated_data: dict[str, Any]) -> Camera:
        camera = super().update(instance, validated_data)
        update_bearings(camera.views.all())
        return camera

    def validate_name(self, name: str) -> str:
        UniqueValidator(Camera.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name


class LandmarkSerializer(serializers.Serializer[Any]):
    x = Number(0, 1)
    y = Number(0, 1)
    place = PlaceField()
    altitude_m = Number(-500, 9000, allow_null=True, default=None, help_text="Leave out to take it from the terrain.")


class CalibrationSerializer(serializers.Serializer[Any]):
    landmarks = serializers.ListField(child=LandmarkSerializer(), min_length=1, max_length=50)


class SteeringSerializer(serializers.Serializer[Any]):
    alarm = Visible(queryset=Alarm.objects.all(), required=False, help_text="Aim at it, and zoom in.")
    x = Number(0, 1, allow_null=True, default=None, help_text="With `y`: centre this point of the live picture.")
    y = Number(0, 1, allow_null=True, default=None)
    zoom = Number(-1, 1, default=0, help_text="A share of the lens's range; negative to zoom out.")
    resume = serializers.BooleanField(default=False)


class RowSerializer(serializers.Serializer[Any]):
    """The columns of a camera list. What is left out stays as it is."""

    is_new = serializers.BooleanField(
        default=False, help_text="Refuse a name that is taken, instead of changing that camera."
    )

    def get_fields(self) -> dict[str, Any]:
        def cell() -> serializers.CharField:
            return serializers.CharField(max_length=2000, required=False, allow_blank=True, trim_whitespace=False)

        return {name: cell() for name in columns.ALL} | super().get_fields()


class ListSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="CSV in UTF-8, or xlsx; up to 16 MiB.")
    preview = serializers.BooleanField(default=False, help_text="Only say what would happen.")
