"""From what the networks found in a frame to alarms. It needs no pixels, so a replay can repeat it at any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from plumewatch.vision.boxes import Detection
from plumewatch.vision.memory import Restart
from plumewatch.vision.nuisances import Rejection
from plumewatch.vision.tracking import Tracked, Tracker, track


@dataclass(frozen=True, slots=True)
class Glimpse:
    time_s: float
    detections: tuple[Detection, ...]
    restart: Restart | None = None
    shift: tuple[float, float] = (0, 0)
    is_doubted: bool = False
    """Whether its model's scores are weighed against the view's nuisances."""


def follow(tracker: Tracker, glimpse: Glimpse, threshold: float, rejections: Sequence[Rejection] = ()) -> Tracked:
    # Boxes are fractions of the frame, so tracks outlive a new size; they mean nothing once the camera has moved.
    tracker = tracker.emptied() if glimpse.restart is Restart.MOVED else tracker.moved(*glimpse.shift)
    if not glimpse.is_doubted:
        return track(tracker, glimpse.detections, glimpse.time_s, threshold)
    nuisances = tracker.nuisances.afresh() if glimpse.restart else tracker.nuisances
    weighed = [nuisances.weighed(one, glimpse.time_s, rejections) for one in glimpse.detections]
    tracked = track(tracker, weighed, glimpse.time_s, threshold)
    elapsed_s = 0 if glimpse.restart else tracker.since(glimpse.time_s)
    return replace(tracked, tracker=replace(tracked.tracker, nuisances=nuisances.after(glimpse.detections, elapsed_s)))
