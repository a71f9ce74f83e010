"""Pyronear's rule for an alarm, on any detector's scores, as a mark to measure the tracker against."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from plumewatch.vision.evaluation.replay import Replay
from plumewatch.vision.imaging.boxes import Box, Detection
from plumewatch.vision.tracking.tracker import ALARM_LASTS_S

FRAMES, FEWEST_BOXES, WEAKEST_BOX = 6, 3, 0.05
SUMS = tuple(tenths / 10 for tenths in range(6, 60))


def voted(replay: Replay, least_sum: float) -> Replay:
    """An alarm where 3 boxes of the last 6 frames overlap and their scores add up to over `least_sum`.

    Votes on one spot count as one alarm, for as long as the tracker's alarms last at most.
    """
    recent: deque[Sequence[Detection]] = deque(maxlen=FRAMES)
    standing: list[tuple[Box, float]] = []
    frames = []
    for frame in replay.frames:
        recent.append([one for one in frame.found if one.score > WEAKEST_BOX])
        time_s, opened = frame.label.time_s, []
        standing = [(box, seen_s) for box, seen_s in standing if time_s - seen_s <= ALARM_LASTS_S[1]]
        for one in recent[-1]:
            votes = [other.score for boxes in recent for other in boxes if other.box.overlaps(one.box)]
            if len(votes) >= FEWEST_BOXES and sum(votes) > least_sum:
                if not any(one.box.overlaps(box) for box, _ in standing):
                    opened.append(one.box)
                standing.append((one.box, time_s))
        frames.append(replace(frame, opened=tuple(opened)))
    return replace(replay, frames=tuple(frames))
