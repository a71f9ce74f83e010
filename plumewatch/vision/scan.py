"""Takes recorded views through the pipeline, with every core at work even on a single view."""

import ctypes
import platform
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

from plumewatch.core.errors import PictureError
from plumewatch.core.progress import Notify
from plumewatch.vision.channels.memory import Observation
from plumewatch.vision.health.image_stats import ImageStats
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector, Findings
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.pipeline import AT_NIGHT, Decision, Recording, ViewState, conclude, is_forgotten, look
from plumewatch.vision.recordings.sources import Source

FRAMES_AHEAD, CORES_PER_VIEW, MOST_VIEWS_AT_ONCE = 3, 2, 4
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
Item = TypeVar("Item")


def scan_sources(
    detector: Detector, sources: Sequence[Source], notify: Notify, digest: Callable[[Source, Frame, Decision], Item]
) -> Generator[Item, None, None]:
    """Each frame's digest, view after view. Later views are scanned meanwhile, so a digest should be small."""
    is_over = threading.Event()

    def scan(source: Source, digests: SimpleQueue[Item | None]) -> None:
        for frame, decision in () if is_over.is_set() else _scan_source(detector, source, notify, helpers):
            digests.put(digest(source, frame, decision))
            if is_over.is_set():
                return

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


def keep_freed_memory() -> None:
    """For a process that only scans. glibc would hand each frame's buffers back, and fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in [(M_TRIM_THRESHOLD, 256), (M_TOP_PAD, 64), (M_MMAP_THRESHOLD, 32)]:
            ctypes.CDLL(None).mallopt(option, megabytes * 2**20)


def _scan_source(
    detector: Detector, source: Source, notify: Notify, helpers: Executor
) -> Iterator[tuple[Frame, Decision]]:
    """`pipeline.step` for each frame by day, with its decoding and its networks left to the helpers."""

    def decode(picture: Picture) -> ImageStats:
        detector.image_of(picture)
        return ImageStats.of(detector.image_for_health(picture))

    def looked() -> Iterator[tuple[Frame, bool, tuple[Observation, Future[Findings]] | None]]:
        memory, recording = None, Recording(source.place)
        for frame, decoding in _ahead((one, helpers.submit(decode, one.picture)) for one in source.frames()):
            try:
                inspection = recording.inspect(frame, decoding.result())
            except PictureError as error:
                notify(f"Skipped {source.name}/{frame.name}: {error}")
                continue
            if inspection.is_night:
                yield frame, False, None
                continue
            seen = look(detector, ViewState(memory), frame)
            memory = memory if is_forgotten(seen, is_spoilt=inspection.is_spoilt) else seen.memory
            yield frame, inspection.is_spoilt, (seen, helpers.submit(detector.detect, seen.channels))

    state = ViewState()
    for frame, is_spoilt, search in _ahead(looked()):
        decision = AT_NIGHT
        if search:
            state, decision = conclude(detector, state, frame, search[0], search[1].result(), is_spoilt=is_spoilt)
        yield frame, decision


def _ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each begun a few before it is needed."""
    begun: deque[Item] = deque()
    for item in items:
        begun.append(item)
        if len(begun) > FRAMES_AHEAD:
            yield begun.popleft()
    yield from begun
