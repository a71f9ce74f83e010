"""Follows a folder that something else fills. Its files are read, and never changed."""

import time
from pathlib import Path

import watchfiles

from plumewatch.apps.sources.folders import pictures_in
from plumewatch.core.errors import PictureError
from plumewatch.vision.imaging.pictures import check_length
from plumewatch.workers.sources.feed import CameraFeed

RESCAN_EVERY_S = 15
OVERLAP_NS = 30 * 60 * 10**9
"""A share's clock may be off, and a folder may be moved in, so each scan starts early. A repeat is stored once."""


def watch_folder(feed: CameraFeed) -> None:
    """Changes are reported at once on a local disk. A network share reports none, so it is also scanned."""
    folder, scanned_at = Path(feed.connection.url), 0.0
    pictures_in(folder, among=[])
    if feed.connection.read_until_ns is None:
        feed.remember(read_until_ns=time.time_ns())
    taken: set[tuple[int, Path]] = set()
    reports = watchfiles.watch(
        folder, stop_event=feed.stopped, debounce=200, step=20, rust_timeout=1000, yield_on_timeout=True
    )
    for changes in reports:
        if time.monotonic() - scanned_at < RESCAN_EVERY_S:
            found = pictures_in(folder, {Path(name) for _, name in changes if folder in Path(name).parents})
            taken |= _take(feed, folder, found, taken)
            continue
        scanned_at, since_ns = time.monotonic(), (feed.connection.read_until_ns or 0) - OVERLAP_NS
        found = [one for one in pictures_in(folder) if one[0] > since_ns]
        taken = _take(feed, folder, found, taken)
        if found and not feed.stopped.is_set():
            feed.remember(read_until_ns=min(found[-1][0], time.time_ns()))


def _take(
    feed: CameraFeed, folder: Path, found: list[tuple[int, Path]], taken: set[tuple[int, Path]]
) -> set[tuple[int, Path]]:
    for _, file in (one for one in found if one not in taken and not feed.stopped.is_set()):
        try:
            check_length(file.stat().st_size)
            feed.store(file.read_bytes(), name=file.relative_to(folder).as_posix())
        except FileNotFoundError:
            pass
        except (PictureError, PermissionError) as error:
            # Often it is still being written, and will be reported again when it has grown.
            feed.report(f"{file.name}: {error}")
    return set(found)
