"""Runs a candidate model after the live one. It raises no alarm, and pauses when detection is behind."""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import Error as DatabaseError
from django.utils import timezone

from plumewatch.apps.detection import timelines
from plumewatch.apps.frames.models import Frame, FrameStatus
from plumewatch.apps.registry.detectors import stored_detector
from plumewatch.apps.registry.models import ShadowAlarm, ShadowState, StoredModel
from plumewatch.core.lease import LeaseLostError
from plumewatch.core.rows import prepared
from plumewatch.vision.imaging.frames import Frame as Footage
from plumewatch.vision.pipeline import step

logger = logging.getLogger(__name__)

GIVES_WAY_AFTER = timedelta(seconds=5)
# Its own, so that it never pushes a live one out.
memories = timelines.Memories(share=0.25)


def model_in_shadow() -> StoredModel | None:
    return next(iter(_in_shadow()), None)


_in_shadow = prepared(lambda: StoredModel.objects.exclude(shadow_since=None).only("digest").order_by("pk")[:1])


def follow(model: StoredModel, frame: Frame, footage: Footage, keep_alive: Callable[[], None]) -> None:
    """Call it while holding the view's lease and outside any transaction, since it runs a network."""
    is_behind = timezone.now() - frame.received_at > GIVES_WAY_AFTER
    if is_behind or frame.status != FrameStatus.PROCESSED or footage.picture.is_thermal:
        return
    try:
        _follow(model, frame, footage, keep_alive)
    except (LeaseLostError, DatabaseError):
        raise
    except Exception as error:
        logger.warning("The model in shadow fails on %s: %s", frame.view, error)


def _follow(model: StoredModel, frame: Frame, footage: Footage, keep_alive: Callable[[], None]) -> None:
    detector = stored_detector(model.digest)
    watch, _ = ShadowState.objects.get_or_create(model=model, view=frame.view)
    known = timelines.load(watch.timelines)
    timeline = timelines.timeline_for(known, footage.clock_s)
    before = memories.recall(detector, frame.view, timeline, keep_alive)
    state, decision = step(detector, before, footage, is_spoilt=frame.is_spoilt)
    memories.keep(detector, timeline, state.memory)
    watch.timelines = timelines.dump(timelines.with_latest(known, timelines.Timeline(state.tracker, timeline.key)))
    watch.frames += 1
    watch.save()
    for track in decision.opened:
        ShadowAlarm.objects.create(model=model, frame=frame, score=decision.score, **track.box.clipped()._asdict())
