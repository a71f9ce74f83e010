"""One picture of one view, with its capture time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from plumewatch.vision.imaging.pictures import Picture

EPOCH = datetime.fromtimestamp(0, UTC)


def is_dated(time_s: float) -> bool:
    """Footage with no times of its own is dated from 1970."""
    return time_s >= 365 * 86_400


@dataclass(frozen=True, slots=True)
class Frame:
    picture: Picture
    time: datetime
    name: str = ""
    series: int | None = None
    """Which stop of a patrol the frame belongs to; None for a camera that does not patrol."""
    lapse_s: float = 0.0
    """Scene time that `time` leaves out, as in a time-lapse video."""
    unrecorded_s: float = 0.0
    """Time since the frame before that lies between two clips."""

    @property
    def scene_time(self) -> datetime:
        return self.time + timedelta(seconds=self.lapse_s)

    @property
    def clock_s(self) -> float:
        return self.time.timestamp() + self.lapse_s
