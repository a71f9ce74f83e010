"""What every part of the REST API shares."""

import math
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import ProtectedError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound, UnsupportedMediaType
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from plumewatch.core.errors import (
    ConflictError,
    InputError,
    NeedsConfirmationError,
    NotAllowedError,
    PictureTooLargeError,
)
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.notation import decimal, parse_place

REFUSALS: dict[type[Exception], int] = {
    NotAllowedError: status.HTTP_403_FORBIDDEN,
    ConflictError: status.HTTP_409_CONFLICT,
    PictureTooLargeError: status.HTTP_413_REQUEST_ENTITY_TOO_LARGE,
}


class Pages(CursorPagination):
    """By cursor, so that rows which arrive meanwhile neither repeat nor hide others."""

    ordering = "-id"
    page_size, max_page_size = 100, 1000
    page_size_query_param = "page_size"

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (ValueError, OverflowError, ValidationError) as error:
            raise NotFound(self.invalid_cursor_message) from error


class AnyAccept(BaseContentNegotiation):
    """For a view that answers with a file, whatever the client says that it accepts."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Number(serializers.FloatField):
    """Between two bounds, which NaN is not."""

    def __init__(self, low: float, high: float, **options: Any) -> None:
        super().__init__(min_value=low, max_value=high, **options)

    def to_internal_value(self, data: Any) -> float:
        if math.isnan(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


class Names(serializers.CharField):
    """With commas between."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=2000, allow_blank=True, default="", **options)

    def run_validation(self, data: Any = serializers.empty) -> list[str]:
        return [name.strip() for name in super().run_validation(data).split(",") if name.strip()]


class Named(serializers.SlugRelatedField[Any]):
    """Checked as text first, since PostgreSQL cannot even look for a NUL."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value(serializers.CharField().run_validation(data))


class BoxField(serializers.ListField):
    child = Number(0, 1)

    def __init__(self, **options: Any) -> None:
        super().__init__(min_length=4, max_length=4, **options)

    def to_representation(self, data: Any) -> list[float]:
        return [round(edge, 4) for edge in data]


@extend_schema_field(str)
class PlaceField(serializers.Field[Place, str, str, Any]):
    def __init__(self, **options: Any) -> None:
        super().__init__(help_text="In decimal degrees (latitude first), DMS or UTM.", **options)

    def to_internal_value(self, data: str) -> Place:
        try:
            return parse_place(str(data)[:100])
        except InputError as error:
            raise serializers.ValidationError(str(error)) from error

    def to_representation(self, value: Place) -> str:
        return decimal(value)


def valid(serializer: type[serializers.Serializer[Any]], request: Request) -> dict[str, Any]:
    data = request.query_params if request.method in SAFE_METHODS else request.data
    given = serializer(data=data, context={"request": request})
    given.is_valid(raise_exception=True)
    return dict(given.validated_data)


def answer_fault(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, NeedsConfirmationError):
        return Response({"detail": str(error), "needs_confirmation": True}, status.HTTP_409_CONFLICT)
    if isinstance(error, InputError):
        return Response({"detail": str(error)}, REFUSALS.get(type(error), status.HTTP_400_BAD_REQUEST))
    if isinstance(error, UnsupportedMediaType):
        error = UnsupportedMediaType(
            "", f"{error.detail} Send a picture as a multipart form, as `curl -F image=@file` does."
        )
    if isinstance(error, ProtectedError):
        held = next(iter(error.protected_objects))._meta.verbose_name_plural
        return Response({"detail": f"It cannot be deleted while it has {held}."}, status.HTTP_400_BAD_REQUEST)
    return exception_handler(error, context)
