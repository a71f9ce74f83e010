"""The detector as a service, for another surveillance system. Nothing is stored, and no alarm is raised here."""

from datetime import UTC
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from plumewatch.apps.accounts.models import Role, Token
from plumewatch.apps.accounts.permissions import CAMERA
from plumewatch.apps.detection.callers import remembered
from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.serializers import CaptureTimeField
from plumewatch.apps.registry.detectors import live_detector
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.pipeline import step
from plumewatch.web.api import BoxField, valid


class QuestionSerializer(serializers.Serializer[Any]):
    image = serializers.FileField(allow_empty_file=True)
    view = serializers.CharField(
        max_length=200, allow_blank=True, default="", help_text="Any key. Calls that share it share a memory."
    )
    captured_at = CaptureTimeField(allow_null=True, default=None, help_text="By default, now.")


class FoundSerializer(serializers.Serializer[Any]):
    box = BoxField()
    score = serializers.FloatField()
    alarm = serializers.IntegerField(allow_null=True, help_text="Numbers a plume that has persisted in this view.")


class AnswerSerializer(serializers.Serializer[Any]):
    score = serializers.FloatField()
    smoke = serializers.BooleanField()
    detections = FoundSerializer(many=True)
    grid = serializers.ListField(child=serializers.ListField(child=serializers.FloatField()), allow_null=True)
    has_memory = serializers.BooleanField(
        help_text="False if there was nothing to compare with, so the answer means little."
    )


class Detect(APIView):
    parser_classes = [MultiPartParser]
    writers = [CAMERA, Role.OPERATOR, Role.CURATOR]

    @extend_schema(request=QuestionSerializer, responses=AnswerSerializer)
    def post(self, request: Request) -> Response:
        """A picture in; boxes and the mosaic's grid out. The model looks for change, so give a `view` key."""
        asked = valid(QuestionSerializer, request)
        time = asked["captured_at"] or timezone.now()
        frame = Frame(Picture.from_bytes(asked["image"].read()), time.replace(tzinfo=time.tzinfo or UTC))
        caller = request.auth.digest if isinstance(request.auth, Token) else str(request.user.pk)
        with remembered(caller, asked["view"]) as view, DECODING:
            view.state, decision = step(live_detector(), view.state, frame)
        answer = {"score": decision.score, "smoke": decision.smoke, "has_memory": not decision.restart}
        grid = None if decision.grid is None else decision.grid.astype(float).round(3).tolist()
        return Response(answer | {"detections": FoundSerializer(decision.detections, many=True).data, "grid": grid})
