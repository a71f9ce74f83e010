"""What a Pyronear station calls, with its own paths and shapes."""

import re
from contextlib import suppress
from datetime import UTC
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.urls import path
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from plumewatch.apps.accounts.models import Token
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.frames.intake import refuse_if_archived, store_frame
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.serializers import CaptureTimeField
from plumewatch.apps.sources import stations, usage
from plumewatch.vision.imaging.boxes import Box

_NUMBER = r"\s*(-?\d*\.?\d+(?:e-?\d+)?)\s*"
_BOX = rf"[(\[]{','.join([_NUMBER] * 5)}[)\]]"
LONGEST_BOXES = 2000
OFFERED_POSES = range(2000)
"""A station exits unless its own pose ids are listed, and tells them only once it runs. A new one is offered all."""


def parse_boxes(text: str) -> list[list[float]]:
    """Confidence 0 marks a box that the station only carried over."""
    if len(text) > LONGEST_BOXES or not re.fullmatch(rf"\s*\[\s*(?:{_BOX}\s*,?\s*)*\]\s*", text):
        raise ValidationError({"bboxes": ["Give a list such as [(0.41,0.30,0.45,0.37,0.62)]."]})
    boxes = [[min(max(float(part), 0), 1) for part in found] for found in re.findall(_BOX, text)]
    return [
        [*Box(x0, y0, x1, y1).grown(1e-4, 1e-4).clipped(), score]
        for x0, y0, x1, y1, score in boxes
        if score and x0 <= x1 and y0 <= y1
    ]


class _IsCamera(BasePermission):
    message = "Use the camera's own token."

    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.auth, Token) and bool(request.auth.camera)


class _Station(APIView):
    permission_classes = [_IsCamera]
    parser_classes = [MultiPartParser]
    schema = None

    @property
    def camera(self) -> Camera:
        assert isinstance(self.request.auth, Token)
        assert self.request.auth.camera
        refuse_if_archived(self.request.auth.camera)
        return self.request.auth.camera

    def store(self, preset: str, boxes: list[list[float]]) -> Frame:
        if not isinstance(file := self.request.FILES.get("file"), UploadedFile):
            raise ValidationError({"file": ["No picture was sent."]})
        captured_at = None
        # Any other 4xx would make the station drop the frame, and its smoke with it.
        with suppress(ValidationError):
            captured_at = CaptureTimeField().to_internal_value(self.request.POST.get("recorded_at", "now"))
        if captured_at and not captured_at.tzinfo:
            captured_at = captured_at.replace(tzinfo=UTC)
        content = file.read()
        usage.count(self.camera.pk, len(content))
        return store_frame(
            camera=self.camera,
            content=content,
            preset=preset,
            captured_at=captured_at,
            is_live=True,
            reported=boxes,
        )[0]


class Login(_Station):
    def get(self, request: Request) -> Response:
        return Response({"sub": self.camera.pk, "scopes": ["camera"]})


class Poses(_Station):
    def get(self, request: Request) -> Response:
        camera = self.camera
        known = stations.poses(camera)
        return Response(
            [
                {
                    "id": pose,
                    "camera_id": camera.pk,
                    "azimuth": azimuth,
                    # The station passes over a pose that has none. It would fail on one that lacks only its azimuth.
                    "patrol_id": None if azimuth is None else index,
                    "active": bool(known),
                }
                for index, (pose, azimuth) in enumerate((known or dict.fromkeys(OFFERED_POSES)).items())
            ]
        )


class Heartbeat(_Station):
    def patch(self, request: Request) -> Response:
        return Response({"id": self.camera.pk, "last_active_at": stations.hear(self.camera)})


class Still(_Station):
    def patch(self, request: Request, pose: int | None = None) -> Response:
        preset = stations.sole_preset(self.camera) if pose is None else stations.preset_of(self.camera, pose)
        # A patrolling station's hourly picture is of some pose, and does not say which.
        if preset is not None:
            self.store(preset, [])
        return Response({"id": self.camera.pk if pose is None else pose})


class Masks(_Station):
    def get(self, request: Request, pose: int) -> Response:
        """Masks alone. A snooze would hide smoke inside the station, where no growth or further mast can lift it."""
        preset = stations.preset_of(self.camera, pose)
        masks = Suppression.objects.standing().filter(kind=Kind.MASK, view__camera=self.camera, view__preset=preset)
        return Response(
            [
                {"id": mask.pk, "pose_id": pose, "mask": _bounds(mask.outline), "created_at": mask.created_at}
                for mask in masks
            ]
        )


class Detections(_Station):
    def post(self, request: Request) -> Response:
        pose = request.POST.get("pose_id", "").strip()
        if not (pose.isdecimal() and len(pose) < 19):
            raise ValidationError({"pose_id": ["Give the pose's number."]})
        boxes = parse_boxes(request.POST.get("bboxes", ""))
        frame = self.store(stations.preset_of(self.camera, int(pose)), boxes)
        return Response({"id": frame.pk, "camera_id": self.camera.pk, "pose_id": int(pose)}, 201)


def _bounds(outline: Any) -> str:
    box = Box.around(Box(x, y, x, y) for x, y in outline)
    return f"({','.join(f'{edge:.3f}' for edge in box)})"


urlpatterns = [
    path("api/v1/login/validate", Login.as_view()),
    path("api/v1/poses/", Poses.as_view()),
    path("api/v1/poses/<int:pose>/image", Still.as_view()),
    path("api/v1/poses/<int:pose>/occlusion_masks", Masks.as_view()),
    path("api/v1/cameras/heartbeat", Heartbeat.as_view()),
    path("api/v1/cameras/image", Still.as_view()),
    path("api/v1/detections/", Detections.as_view()),
]
