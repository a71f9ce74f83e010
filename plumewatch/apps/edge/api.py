"""What a box calls, and an operator's request for live pictures."""

import io
import zipfile
from typing import Any, TypeVar

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from pydantic import ValidationError
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from plumewatch.apps.accounts.models import Role, Token
from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.edge.intake import take_frame
from plumewatch.apps.edge.models import EdgeBox
from plumewatch.apps.edge.protocol import FrameFacts, Message, Report
from plumewatch.apps.edge.reports import answer, live_model_folder
from plumewatch.apps.edge.services import ask_for_live_pictures, box_of
from plumewatch.apps.sources import usage
from plumewatch.core.errors import ConflictError, InputError, describe
from plumewatch.vision.inference.manifest import MANIFEST, Manifest

HEADER_BYTES = 1000
"""About what a call costs beside its body, in headers, TLS and TCP."""

Sent = TypeVar("Sent", bound=Message)


class _HasCameraToken(BasePermission):
    message = "Use an edge box's token."

    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.auth, Token) and bool(request.auth.camera)


class _FromBox(APIView):
    permission_classes = [_HasCameraToken]
    schema = None
    box: EdgeBox

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        assert isinstance(request.auth, Token)
        self.box = box_of(request.auth)

    def cameras(self) -> dict[int, Camera]:
        own = Camera.objects.filter(edge__box=self.box, archived_at=None)
        return own.select_related("site").in_bulk()


class Reports(_FromBox):
    def post(self, request: Request) -> HttpResponse:
        orders = answer(self.box, _read(Report, request.body)).model_dump_json(exclude_defaults=True)
        for pk in (cameras := self.cameras()):
            usage.count(pk, (len(request.body) + len(orders) + HEADER_BYTES) // len(cameras))
        return HttpResponse(orders, "application/json", headers={"Cache-Control": "no-store"})


class Frames(_FromBox):
    def post(self, request: Request) -> HttpResponse:
        facts = _read(FrameFacts, request.POST.get("facts", ""))
        if not isinstance(image := request.FILES.get("image"), UploadedFile):
            raise InputError("No picture was sent.")
        if not (camera := self.cameras().get(facts.camera)):
            raise ConflictError("That camera is archived, or is not this box's.")
        usage.count(camera.pk, (image.size or 0) + HEADER_BYTES)
        receipt = take_frame(camera=camera, content=image.read(), facts=facts)
        return HttpResponse(receipt.model_dump_json(), "application/json")


class LiveModel(_FromBox):
    def get(self, request: Request, camera: int) -> HttpResponse:
        """Only the files that it needs to run."""
        if camera not in self.cameras():
            raise NotFound
        folder, packed = live_model_folder(camera), io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in (MANIFEST, *Manifest.read(folder).files):
                archive.write(folder / name, name)
        usage.count(camera, packed.tell())
        return HttpResponse(packed.getvalue(), "application/zip")


class LivePictures(viewsets.GenericViewSet[View]):
    queryset = View.objects.all()
    writers = [Role.OPERATOR]

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def live(self, request: Request, **kwargs: Any) -> Response:
        """Have this view's edge box send its newest pictures for the next two minutes."""
        ask_for_live_pictures(self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


def _read(kind: type[Sent], text: str | bytes) -> Sent:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise InputError(describe(error)) from error
