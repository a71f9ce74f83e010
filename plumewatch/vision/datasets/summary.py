"""What a dataset holds, counted for its charts."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from plumewatch.vision.labels.outlines import bounds
from plumewatch.vision.labels.records import LabelledSequence, Split, Truth

SIZE_EDGES_PX = (16, 32, 64, 128, 256, 512)
TIMED_FROM_S = 365 * 86_400
"""Pictures without capture times are numbered from 1970, and have no hour."""


@dataclass(frozen=True)
class Tally:
    smoke: int = 0
    clear: int = 0
    negatives: int = 0

    @property
    def total(self) -> int:
        return self.smoke + self.clear + self.negatives


@dataclass(frozen=True)
class Summary:
    sequences: int
    simulated: int
    fires: int
    frames: int
    unboxed: int
    whole: Tally
    splits: dict[str, Split]
    by_site: dict[str, Tally]
    by_hour: list[Tally]
    """Of the site's own day."""
    by_size: list[int]
    """Outlines, by the side of a square of their box's area, between `SIZE_EDGES_PX`."""
    by_cause: dict[str, int]
    """False alarms."""
    by_origin: dict[str, int]


def summarise(sequences: Sequence[LabelledSequence]) -> Summary:
    counts, sizes, origins, causes = Counter[tuple[object, str]](), Counter[int](), Counter[str](), dict[int, str]()
    for one in sequences:
        zone = ZoneInfo(one.zone)
        for frame in one.frames:
            hour = datetime.fromtimestamp(frame.time_s, zone).hour if frame.time_s >= TIMED_FROM_S else None
            for group in (..., one.site, hour):
                counts[group, frame.truth] += 1
                counts[group, "negatives"] += len(frame.negatives)
            causes |= {negative.alarm: negative.cause for negative in frame.negatives}
            for mark in frame.marks:
                sizes[bisect(SIZE_EDGES_PX, (bounds(mark.outline).area * frame.width * frame.height) ** 0.5)] += 1
                origins[mark.by] += 1

    def tally(group: object) -> Tally:
        return Tally(counts[group, Truth.SMOKE], counts[group, Truth.CLEAR], counts[group, "negatives"])

    splits = {one.site: one.split for one in sorted(sequences, key=lambda one: one.site.lower())}
    return Summary(
        sequences=len(sequences),
        simulated=sum(one.is_simulated for one in sequences),
        fires=len({one.fires or one.name for one in sequences if one.onset_s is not None}),
        frames=sum(len(one.frames) for one in sequences),
        unboxed=counts[..., Truth.UNBOXED],
        whole=tally(...),
        splits=splits,
        by_site={site: tally(site) for site in splits},
        by_hour=[tally(hour) for hour in range(24)],
        by_size=[sizes[index] for index in range(len(SIZE_EDGES_PX) + 1)],
        by_cause=dict(Counter(causes.values()).most_common()),
        by_origin=dict(origins),
    )
