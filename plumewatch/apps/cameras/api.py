from typing import Any

from django.db.models import ProtectedError
from rest_framework import mixins, serializers, viewsets
from rest_framework.validators import UniqueValidator

from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.vision.errors import InputError


class SiteSerializer(serializers.ModelSerializer[Site]):
    class Meta:
        model = Site
        fields = ["id", "name", "latitude", "longitude", "elevation_m", "timezone"]

    def validate_name(self, name: str) -> str:
        UniqueValidator(Site.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name


class ViewSerializer(serializers.ModelSerializer[View]):
    class Meta:
        model = View
        fields = ["id", "camera", "preset", "azimuth", "fov", "latest_frame", "skipped_frames"]
        read_only_fields = ["camera", "preset"]


class CameraSerializer(serializers.ModelSerializer[Camera]):
    views = ViewSerializer(many=True, read_only=True)

    class Meta:
        model = Camera
        fields = ["id", "name", "site", "azimuth", "fov", "footage", "views"]

    def validate_name(self, name: str) -> str:
        UniqueValidator(Camera.objects.all(), "That name is taken.", "iexact")(name, self.fields["name"])
        return name


class _KeepsWhatIsInUse(viewsets.ModelViewSet[Any]):
    def perform_destroy(self, instance: Any) -> None:
        try:
            instance.delete()
        except ProtectedError as error:
            held = next(iter(error.protected_objects))._meta.verbose_name_plural
            raise InputError(f"{instance} cannot be deleted while it has {held}.") from error


class Sites(_KeepsWhatIsInUse):
    """Masts. Only admins change them."""

    queryset = Site.objects.all()
    serializer_class = SiteSerializer


class Cameras(_KeepsWhatIsInUse):
    """Cameras with their views. Only admins change them."""

    queryset = Camera.objects.prefetch_related("views")
    serializer_class = CameraSerializer
    filterset_fields = ["site", "name"]


class Views(mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet[View]):
    """A camera's presets. Each appears with its first frame; an admin then sets where it points."""

    queryset = View.objects.all()
    serializer_class = ViewSerializer
    filterset_fields = ["camera"]
