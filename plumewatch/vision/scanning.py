"""Takes a recorded view through the pipeline."""

from collections.abc import Iterator

from plumewatch.vision.detector import Detector
from plumewatch.vision.errors import PictureError
from plumewatch.vision.frames import Frame
from plumewatch.vision.pipeline import Decision, ViewState, step
from plumewatch.vision.reporting import Notify
from plumewatch.vision.sources import Source


def scan_source(detector: Detector, source: Source, notify: Notify) -> Iterator[tuple[Frame, Decision]]:
    state = ViewState()
    for frame in source.frames():
        try:
            state, decision = step(detector, state, frame)
        except PictureError as error:
            notify(f"Skipped {source.name}/{frame.name}: {error}")
        else:
            yield frame, decision
