from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.filters import OrderingFilter
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.accounts.permissions import CAMERA
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.cameras.services import find_camera
from plumewatch.apps.frames.images import SIZES, image_response
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.frames.models import Frame, Sector, Sequence
from plumewatch.apps.frames.panoramas import panorama_at
from plumewatch.apps.frames.serializers import FrameSerializer, UploadSerializer
from plumewatch.web.api import AnyAccept
from plumewatch.web.downloads import CACHED
from plumewatch.web.sharing import shared
from plumewatch.web.site_filter import SiteFilter, scope_of
from plumewatch.web.validators import plausible_day

# Shared, since a serializer builds its fields afresh each time that one is made.
_UPLOAD, _RECEIPT = UploadSerializer(), FrameSerializer()


class FrameFilter(filters.FilterSet):  # type: ignore[misc]
    camera = filters.CharFilter("view__camera__name", "iexact", help_text="Its name.")
    since = filters.IsoDateTimeFilter("captured_at", "gte", validators=[plausible_day])
    until = filters.IsoDateTimeFilter("captured_at", "lte", validators=[plausible_day])
    sequence = filters.ModelChoiceFilter(queryset=Sequence.objects.all(), method="within")

    class Meta:
        model = Frame
        fields = ["view", "status", "smoke"]

    def filter_queryset(self, queryset: QuerySet[Frame]) -> Any:
        """A sweep's stitched frames are no uploads, and come only when asked for."""
        asked = self.form.cleaned_data
        if asked.get("smoke") is None and not (asked.get("view") or asked.get("sequence")) and self.is_a_list:
            queryset = queryset.exclude(view__in=Sector.objects.values("view"))
        return super().filter_queryset(queryset)

    @property
    def is_a_list(self) -> bool:
        return bool(self.request.parser_context["view"].action == "list")

    @extend_schema_field(int)
    def within(self, frames: QuerySet[Frame], name: str, sequence: Sequence) -> QuerySet[Frame]:
        return frames & sequence.frames


class Frames(viewsets.ReadOnlyModelViewSet[Frame]):
    """Pictures with what the detector found in them, the last to arrive first."""

    queryset = Frame.objects.select_related("view__camera").prefetch_related("detections")
    serializer_class = FrameSerializer
    parser_classes = [MultiPartParser]
    filter_backends = [SiteFilter, filters.DjangoFilterBackend, OrderingFilter]
    filterset_class = FrameFilter
    ordering, ordering_fields = ["-id"], ["id", "captured_at"]
    writers = [CAMERA]

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        # Every console that plays an alarm asks for the same.
        listing, asked = super().list, (request.build_absolute_uri(), timezone.get_current_timezone_name())
        return Response(shared(request, asked, lambda: listing(request, *args, **kwargs).data))

    @extend_schema(request=UploadSerializer, responses={201: FrameSerializer, 200: FrameSerializer})
    def create(self, request: Request) -> Response:
        """Upload a frame. 201 means that it is safely stored, and 200 that it already was."""
        fields = _UPLOAD.run_validation(request.data)
        if len(request.FILES.getlist("image")) > 1:
            raise ValidationError({"image": ["Send one picture in each request."]})
        frame, is_new = store_frame(
            camera=_uploading_camera(request, fields.get("camera")),
            content=fields["image"].read(),
            name=fields["image"].name,
            preset=fields["preset"],
            pan=fields.get("pan"),
            captured_at=fields.get("captured_at"),
        )
        return Response(_RECEIPT.to_representation(frame), status.HTTP_201_CREATED if is_new else status.HTTP_200_OK)

    @extend_schema(
        parameters=[OpenApiParameter("size", enum=[*SIZES], description="Leave out for the bytes as uploaded.")],
        responses={(200, "image/*"): bytes},
    )
    @action(detail=True, content_negotiation_class=AnyAccept, queryset=Frame.objects.all())
    def image(self, request: Request, **kwargs: Any) -> HttpResponse:
        """The frame's picture."""
        return image_response(kwargs["pk"], scope_of(request), request.query_params.get("size", ""))

    @extend_schema(responses={(200, "image/png"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept, queryset=Frame.objects.exclude(heat=None))
    def heat(self, request: Request, **kwargs: Any) -> HttpResponse:
        """A grey picture of how smoky the model found each part of the frame, from 0 to 255."""
        return HttpResponse(self.get_object().heat, "image/png", headers=CACHED)

    @extend_schema(responses={(200, "image/jpeg"): bytes})
    @action(detail=True, content_negotiation_class=AnyAccept, queryset=Frame.objects.select_related("view__camera"))
    def panorama(self, request: Request, **kwargs: Any) -> HttpResponse:
        """What the camera showed all the way round when it took this frame. North is at the left edge, if known."""
        if not (content := panorama_at(self.get_object())):
            raise NotFound("No view of this camera has both a direction and a picture from that time.")
        return HttpResponse(content, "image/jpeg", headers=CACHED)


def _uploading_camera(request: Request, name: str | None) -> Camera:
    if isinstance(request.auth, Token) and (camera := request.auth.camera):
        if name and name.lower() != camera.name.lower():
            raise PermissionDenied(f"This token belongs to {camera}.")
        return camera
    if not name:
        raise ValidationError({"camera": ["Name the camera, or use its own token."]})
    return find_camera(name)
