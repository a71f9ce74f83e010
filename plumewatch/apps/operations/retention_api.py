from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from plumewatch.apps.accounts.permissions import AdminsOnly, person
from plumewatch.apps.operations import models, rejected_frames
from plumewatch.web.api import valid


class RetentionSerializer(serializers.Serializer[Any]):
    deletes_rejected = serializers.BooleanField(
        allow_null=True, help_text="Whether the frames of rejected and quieted alarms are thinned, and deleted in time."
    )


class Retention(viewsets.ViewSet):
    """How long frames are kept. Only for admins."""

    permission_classes = [AdminsOnly]

    @extend_schema(responses=dict)
    def list(self, request: Request) -> Response:
        return Response(
            {
                "keep_hours": settings.KEEP_HOURS,
                "keep_hourly_days": settings.KEEP_HOURLY_DAYS,
                "keep_rejected_days": settings.KEEP_REJECTED_DAYS,
                "deletes_rejected": models.Retention.current().deletes_rejected,
            }
        )

    @extend_schema(request=RetentionSerializer, responses=dict)
    def create(self, request: Request) -> Response:
        """Agree that rejected alarms' frames are deleted, or keep them all from now on."""
        if (choice := valid(RetentionSerializer, request)["deletes_rejected"]) is None:
            raise serializers.ValidationError({"deletes_rejected": ["Send true or false."]})
        rejected_frames.choose(deletes_rejected=choice, user=person(request))
        return self.list(request)
