"""Which detector searches a camera's frames. It is looked up for each frame, so a promotion needs no restart."""

import functools
import logging
from datetime import timedelta

import numpy as np
from django.conf import settings
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import View
from plumewatch.apps.health.models import Topic
from plumewatch.apps.health.services import give_notice, told_within
from plumewatch.apps.registry.models import Deployment, Failure, StoredModel, storage_folder
from plumewatch.core.errors import legible
from plumewatch.core.storage import store
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import Runtime
from plumewatch.vision.pipeline import ViewState, step

logger = logging.getLogger(__name__)

FAILURE_TOLD_EVERY = timedelta(hours=6)


@functools.cache
def starting_detector() -> Detector:
    return Detector(settings.MODEL, Runtime(settings.RUNTIME))


def detector_fault() -> str:
    """Why this process cannot search even a blank picture, such as a GPU that has failed; empty if it can."""
    try:
        blank = Frame(Picture.from_pixels(np.zeros((128, 128, 3), np.uint8)), timezone.now())
        step(starting_detector(), ViewState(distance_m=np.zeros((1, 1), np.float32)), blank)
    except Exception as error:
        return f"Its detector fails: {error!r}"[:300]
    return ""


@functools.lru_cache(maxsize=16)
def stored_detector(digest: str) -> Detector:
    return Detector(str(store().folder(storage_folder(digest))), Runtime(settings.RUNTIME))


def promoted_for(camera_id: int | None) -> str | None:
    """The digest of the model that was promoted for this camera, or for all."""
    covering = Deployment.objects.standing().filter(Q(is_for_all=True) | Q(cameras=camera_id or 0))
    return covering.values_list("model__digest", flat=True).first()


def live_detector(camera_id: int | None = None) -> Detector:
    """For callers that have no distance map: the installed model stands in for one that needs it."""
    detector = stored_detector(digest) if (digest := promoted_for(camera_id)) else starting_detector()
    return starting_detector() if detector.manifest.needs_distances else detector


def tell_of_failure(view: View, error: Exception) -> None:
    cause = legible(str(error).replace(f"{store().root}/", ""))[:300]
    if model := StoredModel.objects.filter(digest=promoted_for(view.camera_id) or "").only("id").first():
        Failure.objects.update_or_create({"model": model, "cause": cause, "failed_at": timezone.now()}, view=view)
    if not told_within(FAILURE_TOLD_EVERY, Topic.MODEL):
        logger.error("The promoted model fails on %s", view, exc_info=error)
        text = _("The promoted model fails on %(view)s, so the installed one stands in: %(cause)s")
        give_notice(Topic.MODEL, (text % {"view": view, "cause": cause})[:300], view=view)
