"""`pipeline.step` for a view's frames in turn, so that one is in the networks while the next enters the memory."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from plumewatch.vision.channels.memory import Observation
from plumewatch.vision.health.inspection import Inspection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.pipeline import Decision, SmokeSearch, ViewState, conclude, is_forgotten, look, shows_smoke


class Inspected(Protocol):
    @property
    def footage(self) -> Frame: ...

    @property
    def inspection(self) -> Inspection: ...


Item = TypeVar("Item")
One = TypeVar("One", bound=Inspected)


@dataclass(frozen=True, slots=True)
class Begun(Generic[One]):
    inspected: One
    search: tuple[Observation, Callable[[], Findings]] | None = None
    is_forgotten: bool = False

    def finish(self, detector: Detector, state: ViewState) -> tuple[ViewState, Decision]:
        search = SmokeSearch(self.search[0], self.search[1]()) if self.search else None
        footage, fit_for = self.inspected.footage, self.inspected.inspection
        return conclude(detector, state, footage, search, is_spoilt=fit_for.is_spoilt, light=fit_for.light)


def begin_steps(
    detector: Detector, state: ViewState, frames: Iterable[One], helpers: Executor | None
) -> Iterator[Begun[One]]:
    """With no `helpers`, the networks run when a step is finished."""
    for one in frames:
        if not shows_smoke(one.footage, one.inspection.light):
            yield Begun(one)
            continue
        seen = look(detector, state, one.footage)
        forgotten = is_forgotten(seen, is_spoilt=one.inspection.is_spoilt)
        state = state if forgotten else replace(state, memory=seen.memory)
        detect = functools.partial(detector.detect, seen.channels)
        yield Begun(one, (seen, helpers.submit(detect).result if helpers else detect), forgotten)


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each begun `count` before it is needed."""
    begun: deque[Item] = deque()
    for item in items:
        begun.append(item)
        if len(begun) > count:
            yield begun.popleft()
    yield from begun
