"""One picture of one view, with its capture time."""

from dataclasses import dataclass
from datetime import datetime

from plumewatch.vision.pictures import Picture


@dataclass(frozen=True, slots=True)
class Frame:
    picture: Picture
    time: datetime
    name: str = ""
    series: int | None = None
    """Which stop of a patrol the frame belongs to; None for a camera that does not patrol."""
    lapse_s: float = 0.0
    """Scene time that `time` leaves out, as in a time-lapse video."""

    @property
    def clock_s(self) -> float:
        return self.time.timestamp() + self.lapse_s
