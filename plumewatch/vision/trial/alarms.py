"""The alarms that each sensitivity would have raised, from one run of the networks, and the pictures round them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from plumewatch.vision.imaging import windows
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.pipeline import Decision
from plumewatch.vision.recordings.coverage import Coverage, Step
from plumewatch.vision.recordings.sources import Source
from plumewatch.vision.tracking.alarm_decision import decide
from plumewatch.vision.tracking.policy import SENSITIVITIES, Policy
from plumewatch.vision.tracking.tracker import Tracker
from plumewatch.vision.trial.fire_log import Fire

STILL_EVERY_S, STILL_PIXELS, STILLS_BEFORE, STILLS_FOR_S = 55.0, 1280 * 720, 4, 4 * 60.0
SAME_PLUME_WITHIN_S = 20 * 60.0


class Opening(NamedTuple):
    sensitivity: int
    time_s: float
    box: Box
    file: str


class Digest(NamedTuple):
    """What is kept of a searched frame."""

    view: str
    step: Step
    opened: tuple[Opening, ...]
    stills: dict[float, bytes]


@dataclass
class _Carried:
    trackers: dict[int, Tracker] = field(default_factory=lambda: dict.fromkeys(SENSITIVITIES, Tracker()))
    recent: dict[float, bytes | Pixels] = field(default_factory=dict)
    """Pictures that no loop needs yet, by their time."""
    still_s: float = -math.inf
    wanted_until_s: float = -math.inf


@dataclass
class Decider:
    """Repeats each frame's decision at every sensitivity, while the verifier can still see its pixels."""

    policy: Policy
    fires: Sequence[Fire]
    found_within_s: float
    keeps_stills: bool
    carried: dict[str, Any]
    """By view. A journal saves it."""

    def __call__(self, source: Source, frame: Frame, decision: Decision) -> Digest:
        own = self.carried[source.name] = self.carried.get(source.name) or _Carried()
        opened = []
        for level, tracker in own.trackers.items():
            if decision.output:
                decided = decide(tracker, decision.output, self.policy, level)
                own.trackers[level] = decided.tracked.tracker
                opened += [Opening(level, frame.clock_s, one.box, frame.name) for one in decided.rung]
        stills = self._stills(own, source, frame, is_alarm=bool(opened)) if self.keeps_stills else {}
        return Digest(source.name, Step.of(source, frame, is_night=decision.is_night), tuple(opened), stills)

    def _stills(self, own: _Carried, source: Source, frame: Frame, *, is_alarm: bool) -> dict[float, bytes]:
        time_s, picture = frame.clock_s, frame.picture
        if not is_alarm and time_s - own.still_s < STILL_EVERY_S:
            return {}
        own.still_s, own.wanted_until_s = time_s, time_s + STILLS_FOR_S if is_alarm else own.wanted_until_s
        content = picture.content
        own.recent = dict(list(own.recent.items())[-STILLS_BEFORE:])
        size = picture.size_within(STILL_PIXELS)
        own.recent[time_s] = content if isinstance(content, bytes) else windows.shrunk(content, size)
        starts = (fire.started.timestamp() for fire in self.fires if source.name in fire.views)
        if time_s > own.wanted_until_s and not any(0 <= time_s - one <= self.found_within_s for one in starts):
            return {}
        wanted, own.recent = own.recent, {}
        return {
            at: encode_jpeg(Picture.from_bytes(one).reduced(STILL_PIXELS) if isinstance(one, bytes) else one, 85)
            for at, one in wanted.items()
        }


@dataclass
class Plume:
    """One place in a view, and the alarm that it opened at each sensitivity that rang."""

    view: str
    openings: dict[int, Opening]

    @property
    def shown(self) -> Opening:
        """The one nearest to the standard sensitivity."""
        return self.openings[min(self.openings, key=abs)]

    def takes(self, other: Opening) -> bool:
        return other.sensitivity not in self.openings and any(
            other.time_s - one.time_s <= SAME_PLUME_WITHIN_S and one.box.grown(0.02, 0.02).overlaps(other.box)
            for one in self.openings.values()
        )


class Watched:
    """The digests of all views, gathered. Their pictures are put in `folder`."""

    def __init__(self, sources: Sequence[Source], folder: Path) -> None:
        self.coverage = {source.name: Coverage() for source in sources}
        self.stills = {source.name: dict[float, Path]() for source in sources}
        self.plumes = list[Plume]()
        self._folder, self._written = folder, 0

    def add(self, digest: Digest) -> str:
        self.coverage[digest.view].add(digest.step)
        for opening in digest.opened:
            same = (one for one in reversed(self.plumes[-50:]) if one.view == digest.view and one.takes(opening))
            if plume := next(same, None):
                plume.openings[opening.sensitivity] = opening
            else:
                self.plumes.append(Plume(digest.view, {opening.sensitivity: opening}))
        for time_s, jpeg in digest.stills.items():
            self._written += 1
            self.stills[digest.view][time_s] = file = self._folder / f"{self._written}.jpg"
            file.write_bytes(jpeg)
        return digest.view
