"""Takes recorded views through the pipeline, with every core at work even on a single view."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import count
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

from plumewatch.core.errors import PictureError
from plumewatch.core.progress import Notify
from plumewatch.vision.health.condition import Condition
from plumewatch.vision.health.image_stats import Glance
from plumewatch.vision.health.inspection import Inspection
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.journal import Checkpoint, Journal, ViewJournal
from plumewatch.vision.overlap import ahead, begin_steps
from plumewatch.vision.pipeline import Decision, Recording
from plumewatch.vision.recordings.sources import Position, Source

FRAMES_AHEAD, STEPS_AHEAD = 3, 6
"""The second covers most of one look of the verifier."""
CORES_PER_VIEW, MOST_VIEWS_AT_ONCE = 2, 4
Item = TypeVar("Item")


class _Inspected(NamedTuple):
    footage: Frame
    inspection: Inspection
    condition: Condition | None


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

    def decode(picture: Picture) -> Glance:
        detector.image_of(picture)
        return Glance.at(detector.image_for_health(picture))

    def inspected() -> Iterator[_Inspected]:
        recording = Recording(source.place, start.condition)
        frames = source.frames_after(start.position) if source.frames_after else source.frames()
        for frame, decoding in ahead(((one, helpers.submit(decode, one.picture)) for one in frames), FRAMES_AHEAD):
            try:
                inspection = recording.inspect(frame, decoding.result())
            except PictureError as error:
                notify(f"Skipped {source.name}/{frame.name}: {error}")
            else:
                yield _Inspected(frame, inspection, recording.condition)

    state = start.state
    for begun in _meanwhile(begin_steps(detector, state, inspected(), helpers)):
        state, decision = begun.finish(detector, state)
        frame, _, condition = begun.inspected
        yield frame, decision, Checkpoint(Position(frame.name, frame.clock_s), state, condition)


def _meanwhile(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, made on a thread of their own, which goes on while the verifier holds up the caller."""
    with ThreadPoolExecutor(1) as thread:
        for coming in ahead((thread.submit(next, items, None) for _ in count()), STEPS_AHEAD):
            if (item := coming.result()) is None:
                return
            yield item
