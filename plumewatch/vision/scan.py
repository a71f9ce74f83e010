"""Takes recorded views through the pipeline, with every core at work even on a single view."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from queue import SimpleQueue
from typing import TypeVar

from plumewatch.core.errors import PictureError
from plumewatch.core.progress import Notify
from plumewatch.vision.channels.memory import Observation
from plumewatch.vision.health.condition import Condition
from plumewatch.vision.health.image_stats import ImageStats
from plumewatch.vision.health.inspection import Inspection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.journal import Checkpoint, Journal, ViewJournal
from plumewatch.vision.pipeline import (
    Decision,
    Recording,
    SmokeSearch,
    ViewState,
    conclude,
    is_forgotten,
    look,
    shows_smoke,
)
from plumewatch.vision.recordings.sources import Position, Source

FRAMES_AHEAD, CORES_PER_VIEW, MOST_VIEWS_AT_ONCE = 3, 2, 4
Item = TypeVar("Item")


def scan_sources(
    detector: Detector,
    sources: Sequence[Source],
    notify: Notify,
    digest: Callable[[Source, Frame, Decision], Item],
    journal: Journal | None = None,
) -> Generator[Item, None, None]:
    """Each frame's digest, view after view. Later views are scanned meanwhile, so a digest should be small.

    With a journal, a scan that was stopped gives its digests again, and goes on from there.
    """
    is_over = threading.Event()

    def scan(source: Source, digests: SimpleQueue[Item | None]) -> None:
        if is_over.is_set():
            return
        with journal.of(source) if journal else nullcontext(ViewJournal()) as own:
            for item in own.earlier():
                digests.put(item)
            for frame, decision, reached in _scan_source(detector, source, notify, helpers, own.checkpoint):
                digests.put(item := digest(source, frame, decision))
                own.add(item, reached)
                if is_over.is_set():
                    return
            own.finish()

    # One more than the cores need, to fill the gaps where a view begins, ends or waits for the verifier.
    views_at_once = min(usable_cores() // CORES_PER_VIEW + 1, MOST_VIEWS_AT_ONCE)
    with ThreadPoolExecutor(usable_cores()) as helpers, ThreadPoolExecutor(views_at_once) as lanes:
        try:
            queues = [SimpleQueue[Item | None]() for _ in sources]
            scans = [lanes.submit(scan, source, digests) for source, digests in zip(sources, queues, strict=True)]
            for running, digests in zip(scans, queues, strict=True):
                running.add_done_callback(lambda _, digests=digests: digests.put(None))  # type: ignore[misc]
                while (item := digests.get()) is not None:
                    yield item
                running.result()
        finally:
            is_over.set()


def _scan_source(
    detector: Detector, source: Source, notify: Notify, helpers: Executor, start: Checkpoint
) -> Iterator[tuple[Frame, Decision, Checkpoint]]:
    """`pipeline.step` for each frame, with the memory on another thread, and the helpers for decoding and networks."""

    def decode(picture: Picture) -> ImageStats:
        detector.image_of(picture)
        return ImageStats.of(detector.image_for_health(picture))

    def looked() -> Iterator[tuple[Frame, Condition | None, Inspection, tuple[Observation, Future[Findings]] | None]]:
        memory, recording = start.state.memory, Recording(source.place, start.condition)
        frames = source.frames_after(start.position) if source.frames_after else source.frames()
        for frame, decoding in _ahead((one, helpers.submit(decode, one.picture)) for one in frames):
            try:
                inspection = recording.inspect(frame, decoding.result())
            except PictureError as error:
                notify(f"Skipped {source.name}/{frame.name}: {error}")
                continue
            if not shows_smoke(frame, inspection.light):
                yield frame, recording.condition, inspection, None
                continue
            seen = look(detector, ViewState(memory), frame)
            memory = memory if is_forgotten(seen, is_spoilt=inspection.is_spoilt) else seen.memory
            findings = helpers.submit(detector.detect, seen.channels)
            yield frame, recording.condition, inspection, (seen, findings)

    state = start.state
    for frame, condition, fit_for, begun in _meanwhile(looked()):
        search = SmokeSearch(begun[0], begun[1].result()) if begun else None
        state, decision = conclude(detector, state, frame, search, is_spoilt=fit_for.is_spoilt, light=fit_for.light)
        yield frame, decision, Checkpoint(Position(frame.name, frame.clock_s), state, condition)


def _meanwhile(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made on a thread of their own, which goes on while the verifier holds up the caller."""
    with ThreadPoolExecutor(1) as thread:
        for coming in _ahead(thread.submit(next, items, None) for _ in count()):
            if (item := coming.result()) is None:
                return
            yield item


def _ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each begun a few before it is needed."""
    begun: deque[Item] = deque()
    for item in items:
        begun.append(item)
        if len(begun) > FRAMES_AHEAD:
            yield begun.popleft()
    yield from begun
