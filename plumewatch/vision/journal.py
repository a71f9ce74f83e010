"""What a scan has done so far, kept on disk so that the same scan goes on where it was stopped.

It is pickled, so it belongs in a folder that only its user can write to.
"""

import hashlib
import os
import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from plumewatch.core.files import replacing
from plumewatch.vision.health.condition import Condition
from plumewatch.vision.pipeline import ViewState
from plumewatch.vision.recordings.sources import Position, Source

SAVED_EVERY_S = 30.0
KEPT_FOR_S = 30 * 86_400


class Checkpoint(NamedTuple):
    position: Position = Position()
    state: ViewState = ViewState()
    condition: Condition | None = None


BEGINNING = Checkpoint()


class ViewJournal:
    """One view's digests, and the checkpoint that follows them. With no file, it keeps nothing."""

    def __init__(
        self,
        digests: BinaryIO | None = None,
        checkpoint: Checkpoint = BEGINNING,
        save: Callable[[Checkpoint], None] = lambda reached: None,
    ) -> None:
        self._digests, self.checkpoint, self._save, self._saved_at = digests, checkpoint, save, time.monotonic()

    def earlier(self) -> Iterator[Any]:
        with suppress(EOFError):
            while self._digests:
                yield pickle.load(self._digests)

    def add(self, digest: object, reached: Checkpoint) -> None:
        self.checkpoint = reached
        if self._digests:
            pickle.dump(digest, self._digests)
        if time.monotonic() - self._saved_at >= SAVED_EVERY_S:
            self._save(reached)
            self._saved_at = time.monotonic()

    def finish(self) -> None:
        """No frame is left, so the view's memories, which are megabytes, need not be saved."""
        self.checkpoint = self.checkpoint._replace(state=replace(self.checkpoint.state, memory=None, lights=None))


class Journal:
    def __init__(self, folder: Path, settings: object, sources: Sequence[Source], skipped: dict[str, None]) -> None:
        """`settings` is all that a digest depends on, besides the footage. `skipped` is saved too, and restored."""
        self._skipped, self.carried = skipped, dict[str, Any]()
        """By the name of the view: whatever its digests pass on from frame to frame."""
        self._folders = {source.name: folder / _fingerprint(settings, source) for source in sources}
        for old in folder.glob("*/"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > KEPT_FOR_S:
                    shutil.rmtree(old)

    @property
    def is_begun(self) -> bool:
        return any((folder / "checkpoint").is_file() for folder in self._folders.values())

    def clear(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def of(self, source: Source) -> Iterator[ViewJournal]:
        folder = self._folders[source.name]
        folder.mkdir(exist_ok=True)
        try:
            length, checkpoint, self.carried[source.name], skipped = pickle.loads((folder / "checkpoint").read_bytes())
        except Exception:  # There is none, or it is of another version, so the view starts again.
            length, checkpoint, skipped = 0, BEGINNING, {}
        self._skipped.update(skipped)
        with (folder / "digests").open("a+b") as digests:

            def save(reached: Checkpoint) -> None:
                digests.flush()
                os.fsync(digests.fileno())
                saved = os.fstat(digests.fileno()).st_size, reached, self.carried.get(source.name), self._skipped.copy()
                with replacing(folder / "checkpoint") as partial:
                    partial.write_bytes(pickle.dumps(saved))

            digests.truncate(length)
            digests.seek(0)
            yield (own := ViewJournal(digests, checkpoint, save))
            save(own.checkpoint)


def _fingerprint(settings: object, source: Source) -> str:
    whole = hashlib.sha256(ascii((settings, source.name, source.place, source.zone)).encode())
    for file in source.files:
        with suppress(OSError):
            facts = file.stat()
            whole.update(ascii((str(file), facts.st_size, facts.st_mtime_ns)).encode())
    return whole.hexdigest()[:32]
