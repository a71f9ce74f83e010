"""Runs a candidate model after the live one. It raises no alarm, and pauses when detection is behind."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from plumewatch.apps.detection import timelines
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.registry.detectors import stored_detector
from plumewatch.apps.registry.models import ShadowAlarm, ShadowState, StoredModel
from plumewatch.vision.imaging.frames import Frame as Footage
from plumewatch.vision.pipeline import step

GIVES_WAY_AFTER = timedelta(seconds=5)
# Its own, so that it never pushes a live one out.
memories = timelines.Memories(share=0.25)


def follow(frame: Frame, footage: Footage, keep_alive: Callable[[], None]) -> None:
    """Call it while holding the view's lease."""
    is_behind = timezone.now() - frame.received_at > GIVES_WAY_AFTER
    if is_behind or not (model := StoredModel.objects.exclude(shadow_since=None).only("digest").first()):
        return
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
