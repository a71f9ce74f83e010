"""A box's calls to its server. Nothing ever calls the box."""

import logging
import math
import time
import zipfile
from collections.abc import Mapping
from http import HTTPStatus

import httpx
from django.utils import timezone

from plumewatch.apps.cameras.models import View
from plumewatch.apps.edge.models import Upload, Urgency
from plumewatch.apps.edge.protocol import PATH, REPORT_EVERY_S, CameraSetup, Orders, Receipt
from plumewatch.apps.health.inspection import accept_scene
from plumewatch.core.errors import InputError, PictureError, legible
from plumewatch.core.tables import Row
from plumewatch.workers.edge import health, outbox, setup

logger = logging.getLogger(__name__)

RETRY_S = 5
UPLOAD_TIMEOUT_S = 60
"""The system takes a whole frame at once, so this must cover all of its way there."""
MODEL_RETRY_S, BAD_MODEL_RETRY_S = 600, 6 * 3600


class RefusedError(InputError):
    """The server, or a proxy before it, has answered no."""


def client_for(server: str, token: str) -> httpx.Client:
    """It keeps its connection between reports, since a TLS handshake costs as much as several of them."""
    client = httpx.Client(base_url=f"{server.rstrip('/')}/{PATH}", timeout=15, limits=httpx.Limits(keepalive_expiry=50))
    client.headers = httpx.Headers({"Authorization": f"Bearer {token}", "User-Agent": "plumewatch-edge"})
    return client


class Uplink:
    """`report`, `send` and `fetch_models` each have a thread, so that none waits for another."""

    def __init__(self, client: httpx.Client, own_sources: Mapping[str, Row]) -> None:
        self._client, self._own_sources = client, own_sources
        self._revision, self._report_due = "", -math.inf
        self._trouble: str | None = None
        """Why the server was last out of reach; None before the first call. No picture is spent on a dead link."""
        self._is_refusing = False
        """Until the next report, only what makes an alarm ring is tried."""
        self._wanted_models: dict[int, str] = {}
        self._model_faults: dict[int, str] = {}
        self._fetch_due: dict[str, float] = {}

    def report(self) -> None:
        if time.monotonic() < self._report_due:
            return None
        self._report_due = time.monotonic() + REPORT_EVERY_S
        said = health.report(self._revision, dict(self._model_faults)).model_dump_json(exclude_defaults=True)
        try:
            answer = self._client.post("report/", content=said, headers={"Content-Type": "application/json"})
            orders = Orders.model_validate_json(_checked(answer).content)
        except httpx.HTTPError as error:
            return self._lose_link(error)
        except (RefusedError, ValueError) as error:
            return self._note(str(error) if isinstance(error, RefusedError) else "Its answer is not Plumewatch's.")
        self._note("")
        self._is_refusing = False
        return self._obey(orders)

    def send(self) -> None:
        """Until nothing is due. The order is worked out afresh for each frame, so a new alarm goes next."""
        outbox.plan()
        while self._trouble == "":
            due = outbox.waiting().filter(due_at__lte=timezone.now())
            if not (upload := (due.filter(urgency=Urgency.ALARM) if self._is_refusing else due).first()):
                return
            self._send(upload)
            outbox.plan()

    def fetch_models(self) -> None:
        for camera_id, digest in list(self._wanted_models.items()):
            if self._trouble != "" or time.monotonic() < self._fetch_due.get(digest, -math.inf):
                continue
            try:
                if not setup.switch_model(camera_id, digest):
                    self._fetch_due[digest] = time.monotonic() + MODEL_RETRY_S
                    packed = _checked(self._client.get(f"cameras/{camera_id}/model/", timeout=UPLOAD_TIMEOUT_S)).content
                    self._fetch_due[digest] = time.monotonic() + BAD_MODEL_RETRY_S
                    setup.install_model(packed, digest)
                    setup.switch_model(camera_id, digest)
                    del self._fetch_due[digest]
            except (httpx.HTTPError, zipfile.BadZipFile, InputError) as error:
                self._model_faults[camera_id] = _cause(error)
                continue
            self._model_faults.pop(camera_id, None)
            if self._wanted_models.get(camera_id) == digest:
                del self._wanted_models[camera_id]

    def _send(self, upload: Upload) -> None:
        try:
            facts = outbox.facts_of(upload.frame)
            files = {"image": ("frame.jpg", _picture_or_blank(upload))}
            data = {"facts": facts.model_dump_json(exclude_defaults=True)}
            answer = self._client.post("frames/", data=data, files=files, timeout=UPLOAD_TIMEOUT_S)
            # The camera is no longer this box's.
            if answer.status_code != HTTPStatus.CONFLICT:
                receipt = Receipt.model_validate_json(_checked(answer).content)
                outbox.note_ringing(receipt.ringing, among=[one.track for one in facts.plumes])
        except httpx.HTTPError as error:
            # It keeps its place.
            Upload.objects.filter(pk=upload.pk).update(error=_cause(error)[:200])
            return self._lose_link(error)
        except (RefusedError, ValueError) as error:
            logger.warning("A frame of %s is not sent yet: %s", upload.frame.view, error)
            self._is_refusing = True
            return outbox.put_off(upload, _cause(error))
        return outbox.mark_sent(upload)

    def _obey(self, orders: Orders) -> None:
        if orders.cameras is not None:
            self._take_setup(orders.cameras)
        self._revision = orders.revision
        outbox.note_ringing(orders.ringing)
        for camera_id, preset in orders.live:
            outbox.queue_live(camera_id, preset)
        for camera_id, preset in orders.accepted:
            for view in View.objects.filter(camera=camera_id, preset=preset):
                accept_scene(view)

    def _take_setup(self, cameras: list[CameraSetup]) -> None:
        setup.copy_cameras(cameras)
        setup.connect(cameras, self._own_sources)
        self._wanted_models = {one.id: one.model for one in cameras}
        logger.info("Watching %s", ", ".join(one.name for one in cameras) or "no camera: the server names none")

    def _lose_link(self, error: httpx.HTTPError) -> None:
        self._note(_cause(error))
        self._report_due = time.monotonic() + RETRY_S

    def _note(self, trouble: str) -> None:
        if trouble and trouble != self._trouble:
            logger.warning("Alarms wait here until the server takes them. %s", trouble)
        elif trouble != self._trouble:
            logger.info("The server answers")
        self._trouble = trouble


def _picture_or_blank(upload: Upload) -> bytes:
    """An alarm must ring even if its picture was lost."""
    try:
        return outbox.picture_of(upload)
    except (OSError, PictureError) as error:
        logger.error("Frame %d cannot be read, so it goes blank: %s", upload.pk, error)
        return outbox.blank_for(upload.frame)


def _checked(answer: httpx.Response) -> httpx.Response:
    if answer.is_success:
        return answer
    try:
        detail = str(answer.json()["detail"])
    except (ValueError, KeyError, TypeError):
        detail = answer.reason_phrase
    raise RefusedError(f"The server answers {answer.status_code}: {detail}")


def _cause(error: Exception) -> str:
    return legible(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")
