"""How much of a view's footage was really watched."""

from dataclasses import dataclass, field
from typing import NamedTuple

from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.recordings.sources import Source


class Step(NamedTuple):
    """What a frame says of the time before it."""

    clock_s: float
    unrecorded_s: float
    longest_s: float
    is_night: bool

    @classmethod
    def of(cls, source: Source, frame: Frame, *, is_night: bool) -> "Step":
        return cls(frame.clock_s, frame.unrecorded_s, source.longest_step_s, is_night)


class Span(NamedTuple):
    start_s: float
    end_s: float
    is_night: bool

    def overlap_s(self, start_s: float, end_s: float) -> float:
        return max(min(self.end_s, end_s) - max(self.start_s, start_s), 0)


@dataclass
class Coverage:
    spans: list[Span] = field(default_factory=list)
    """Of unbroken footage, all by day or all by night."""
    frames: int = 0
    night_frames: int = 0

    def add(self, step: Step) -> None:
        self.frames += 1
        self.night_frames += step.is_night
        last = self.spans[-1] if self.spans else None
        recorded_s = step.clock_s - last.end_s - step.unrecorded_s if last else 0
        start_s = step.clock_s - (recorded_s if 0 <= recorded_s <= step.longest_s else 0)
        if last and last.is_night == step.is_night and start_s <= last.end_s + 1e-3:
            self.spans[-1] = last._replace(end_s=step.clock_s)
        else:
            self.spans.append(Span(start_s, step.clock_s, step.is_night))

    @property
    def watched_s(self) -> float:
        return sum(span.end_s - span.start_s for span in self.spans if not span.is_night)

    @property
    def night_s(self) -> float:
        return sum(span.end_s - span.start_s for span in self.spans if span.is_night)

    @property
    def missing_s(self) -> float:
        """Between its first frame and its last, with no footage."""
        return self.spans[-1].end_s - self.spans[0].start_s - self.watched_s - self.night_s if self.spans else 0
