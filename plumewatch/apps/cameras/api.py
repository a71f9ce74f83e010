from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.validators import UniqueValidator

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.narrowing import Visible
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.audit.api import Audited
from plumewatch.apps.cameras.aiming import accept_view, change_view
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.incidents.grouping import resight
from plumewatch.apps.maps import features
from plumewatch.apps.maps.calibrating import calibrate_view
from plumewatch.apps.sources import steering
from plumewatch.platform.api import Number, PlaceField, valid

MOST_VIEWS_DRAWN = 32


class SiteSerializer(serializers.ModelSerializer[Site]):
    class Meta:
        model = Site
        fields = ["id", "name", "latitude", "longitude", "elevation_m", "timezone"]

    def update(self, instance: Site, validated_data: dict[str, Any]) -> Site:
        site = super().update(instance, validated_data)
        resight(View.objects.filter(camera__site=site))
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
        resight(camera.views.all())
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


class Sites(Audited, viewsets.ModelViewSet[Site]):
    """Masts. Only admins change them."""

    queryset = Site.objects.all()
    serializer_class = SiteSerializer

    @extend_schema(responses=dict)
    @action(detail=True)
    def coverage(self, request: Request, pk: str) -> Response:
        """What its views see, as GeoJSON."""
        views = View.objects.filter(camera__site=self.get_object(), is_imported=False).select_related(
            "camera__site", "latest_frame"
        )
        return Response(features.coverage(list(views[:MOST_VIEWS_DRAWN])))


class Cameras(Audited, viewsets.ModelViewSet[Camera]):
    """Cameras with their views. Only admins change them."""

    queryset = Camera.objects.prefetch_related("views__latest_frame")
    serializer_class = CameraSerializer
    filterset_fields = ["site", "name"]
    # An action may only override an attribute that exists.
    writers: list[str] = []

    @extend_schema(request=SteeringSerializer, responses={202: dict})
    @action(["POST"], detail=True, writers=[Role.OPERATOR])
    def steer(self, request: Request, pk: str) -> Response:
        """Take over an ONVIF patrol. It resumes two minutes after the last order."""
        steering.steer(camera=self.get_object(), user=person(request), **valid(SteeringSerializer, request))
        return Response({"id": self.get_object().pk}, status.HTTP_202_ACCEPTED)


class Views(Audited, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[View]):
    """A camera's presets. Each appears with its first frame; an admin then sets where it points."""

    queryset = View.objects.filter(is_imported=False).select_related("camera", "latest_frame")
    serializer_class = ViewSerializer
    filterset_fields = ["camera", "health"]

    @extend_schema(responses=dict)
    @action(detail=True)
    def coverage(self, request: Request, pk: str) -> Response:
        """As GeoJSON: the wedge that it looks along and, with terrain, the ground that it sees and its skyline."""
        return Response(features.coverage([self.get_object()]))

    @extend_schema(request=CalibrationSerializer)
    @action(["POST"], detail=True)
    def calibrate(self, request: Request, pk: str) -> Response:
        """Fit its pose to landmarks."""
        view = calibrate_view(view=self.get_object(), user=person(request), **valid(CalibrationSerializer, request))
        return Response(ViewSerializer(view).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def accept(self, request: Request, pk: str) -> Response:
        """Take what it shows now as how it should look. If it had moved, its calibration is dropped."""
        accept_view(view=self.get_object(), user=person(request))
        return Response(ViewSerializer(self.get_object()).data)
