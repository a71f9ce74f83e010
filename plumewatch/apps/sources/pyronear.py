"""What a Pyronear station calls, with its own paths and shapes. Its pose ids are our presets."""

import re
from contextlib import suppress
from datetime import UTC
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.urls import path
from django.utils import timezone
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
from plumewatch.vision.imaging.boxes import Box

_NUMBER = r"\s*(-?\d*\.?\d+(?:e-?\d+)?)\s*"
_BOX = rf"[(\[]{','.join([_NUMBER] * 5)}[)\]]"
LONGEST_BOXES = 2000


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

    def store(self, preset: object, boxes: list[list[float]]) -> Frame:
        if not isinstance(file := self.request.FILES.get("file"), UploadedFile):
            raise ValidationError({"file": ["No picture was sent."]})
        captured_at = None
        # Any other 4xx would make the station drop the frame, and its smoke with it.
        with suppress(ValidationError):
            captured_at = CaptureTimeField().to_internal_value(self.request.POST.get("recorded_at", "now"))
        if captured_at and not captured_at.tzinfo:
            captured_at = captured_at.replace(tzinfo=UTC)
        content = file.read()
        return store_frame(
            camera=self.camera,
            content=content,
            preset=str(preset),
            captured_at=captured_at,
            is_live=True,
            reported=boxes,
        )[0]


class Login(_Station):
    def get(self, request: Request) -> Response:
        return Response({"sub": self.camera.pk, "scopes": ["camera"]})


class Poses(_Station):
    def get(self, request: Request) -> Response:
        views = [view for view in self.camera.views.order_by("id") if view.preset.isdecimal()]
        return Response(
            [
                {
                    "id": int(view.preset),
                    "camera_id": view.camera_id,
                    "azimuth": view.heading or 0,
                    "patrol_id": index,
                    "active": view.is_watched,
                }
                for index, view in enumerate(views)
            ]
        )


class Heartbeat(_Station):
    def patch(self, request: Request) -> Response:
        now = timezone.now()
        self.camera.views.update(heard_at=now, changed_at=now, pace_s=0)
        return Response({"id": self.camera.pk, "last_active_at": now})


class Still(_Station):
    def patch(self, request: Request, pose: int | None = None) -> Response:
        # A patrolling station's camera picture is of some pose, and does not say which.
        if pose is not None or not self.camera.views.exclude(preset="").exists():
            self.store("" if pose is None else pose, [])
        if pose is not None:
            self.camera.views.filter(preset="").update(is_watched=False)
        return Response({"id": self.camera.pk if pose is None else pose})


class Masks(_Station):
    def get(self, request: Request, pose: int) -> Response:
        """Masks alone. A snooze would hide smoke inside the station, where no growth or further mast can lift it."""
        masks = Suppression.objects.standing().filter(kind=Kind.MASK, view__camera=self.camera, view__preset=str(pose))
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
        frame = self.store(pose, parse_boxes(request.POST.get("bboxes", "")))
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
