from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.models import Role
from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.suppression import services
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.cameras.models import View
from plumewatch.apps.cameras.serializers import NearbyPlace
from plumewatch.web.api import BoxField, Number, valid
from plumewatch.web.site_filter import Visible


class SuppressionSerializer(serializers.ModelSerializer[Suppression]):
    created_by = serializers.CharField(source="created_by.username")

    class Meta:
        model = Suppression
        fields = [
            *["id", "kind", "note", "created_by", "starts_at", "ends_at"],
            *["view", "outline", "alarm", "latitude", "longitude", "radius_m"],
        ]


class _Noted(serializers.Serializer[Any]):
    note = serializers.CharField(max_length=200, allow_blank=True, default="")


class MaskSerializer(_Noted):
    view = Visible(queryset=View.objects.all())
    outline = serializers.ListField(
        child=serializers.ListField(child=Number(0, 1), min_length=2, max_length=2),
        min_length=3,
        max_length=200,
        help_text="Corners as [x, y], in 0..1 of the picture.",
    )


class ViewSnoozeSerializer(_Noted):
    view = Visible(queryset=View.objects.all())
    minutes = serializers.IntegerField(min_value=1, max_value=services.LONGEST_SNOOZE_MIN)
    box = BoxField(required=False, help_text="Leave out for the whole view.")


class BurnSerializer(_Noted):
    place = NearbyPlace()
    radius_m = Number(10, 5000, default=300)
    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField()

    def validate_ends_at(self, ends_at: datetime) -> datetime:
        if ends_at <= timezone.now():
            raise serializers.ValidationError(_("That time has passed, so the burn would quiet nothing."))
        return ends_at


class _Standing(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Suppression]):
    queryset = Suppression.objects.all()
    serializer_class = SuppressionSerializer
    kinds: list[Kind]

    def get_queryset(self) -> Any:
        return Suppression.objects.standing().filter(kind__in=self.kinds)

    def perform_destroy(self, instance: Suppression) -> None:
        services.end(suppression=instance, user=person(self.request))

    def _add(self, add: Callable[..., Suppression], form: type[_Noted]) -> Response:
        suppression = add(user=person(self.request), **valid(form, self.request))
        return Response(SuppressionSerializer(suppression).data, status.HTTP_201_CREATED)


class Masks(_Standing):
    """Lasting outlines round things like chimneys. Only admins change them."""

    kinds = [Kind.MASK]

    @extend_schema(request=MaskSerializer)
    def create(self, request: Request) -> Response:
        return self._add(services.add_mask, MaskSerializer)


class Snoozes(_Standing):
    """Snoozes that have not ended, with the half-hour ones that rejections make."""

    kinds = [Kind.SNOOZE, Kind.REJECTION]
    writers = [Role.OPERATOR]

    @extend_schema(request=ViewSnoozeSerializer)
    def create(self, request: Request) -> Response:
        return self._add(services.snooze_view, ViewSnoozeSerializer)


class Burns(_Standing):
    """Planned burns that have not ended. One quiets every mast whose bearing passes through it."""

    kinds = [Kind.BURN]
    writers = [Role.OPERATOR]

    @extend_schema(request=BurnSerializer)
    def create(self, request: Request) -> Response:
        return self._add(services.plan_burn, BurnSerializer)
