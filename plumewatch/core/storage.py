"""Where frames, terrain, datasets and models are kept: the data folder, or an S3 bucket. No stored file changes."""

import functools
import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection

from plumewatch.core.database import DATABASE_OUTAGES
from plumewatch.core.files import replacing

MARK = "plumewatch-storage"
"""Tells a file that is gone from storage that is not there at all: a share not mounted, or another bucket."""
FRAMES = "frames"
FRAMES_MARK = f"{FRAMES}/{MARK}"
"""`frames/` is often a disk of its own, which may be away while the data folder is there."""
MARK_TEXT = b"Plumewatch keeps its files here.\n"
FRAMES_ARE_MARKED, FRAMES_HAVE_A_DISK = b"frames/ is marked too.\n", b"frames/ is on a disk of its own.\n"
FRAMES_NOT_MOUNTED = "The frames are not in the data folder's frames/. Its disk may not be mounted."
FULL_BELOW_BYTES = 2_000_000
COPIES_KEPT = timedelta(days=14)
TRANSFERS_AT_ONCE = 16


class StorageError(OSError):
    """Storage cannot be used just now."""


OUTAGES = (*DATABASE_OUTAGES, StorageError)


class Store(ABC):
    """Names are relative paths. Reading a file that is not there raises `FileNotFoundError`."""

    root: Path
    """Where `fetch` leaves a file, under its name."""

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def write(self, name: str, content: bytes | Path) -> str:
        """Whole or not at all, and safe when it returns. Gives the name back."""

    def create(self, name: str, content: bytes) -> str:
        """As `write`, for a new name that nobody learns until it returns. A crash may leave a part of the file."""
        return self.write(name, content)

    @abstractmethod
    def delete(self, names: Collection[str]) -> None: ...

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Of every file under it, at any depth."""

    @abstractmethod
    def present(self, names: Iterable[str]) -> set[str]: ...

    @abstractmethod
    def fetch(self, names: Iterable[str]) -> None:
        """For code that needs real files. Missing ones are left for it to find."""

    def path(self, name: str) -> Path:
        self.fetch([name])
        return self.root / name

    def folder(self, name: str) -> Path:
        self.fetch(self.names(name))
        return self.root / name

    def delete_folder(self, name: str) -> None:
        self.delete(self.names(name))
        shutil.rmtree(self.root / name, ignore_errors=True)

    def mark(self) -> None:
        self.write(MARK, MARK_TEXT)

    def is_marked(self) -> bool:
        """As `mark` would leave it."""
        return not self.fault()

    def fault(self, *, may_mark: bool = False) -> str:
        """Why it cannot be relied on; empty if it can."""
        try:
            if may_mark:
                self.mark()
            self.read(MARK)
        except FileNotFoundError:
            return f"{self} is not where the frames are stored."
        except OSError as error:
            return f"{self} cannot be used: {cause_of(error)}."
        return ""

    def write_fault(self) -> str:
        """Why it would take no new frame, as far as can be told without writing one."""
        return ""


class Folder(Store):
    def __init__(self, root: Path) -> None:
        self.root = root

    def __str__(self) -> str:
        return "The data folder"

    @property
    def frames(self) -> Path:
        """Or the root, until there is such a folder."""
        return self.root / FRAMES if os.path.isdir(self.root / FRAMES) else self.root  # noqa: PTH112

    @property
    def has_marked_frames(self) -> bool:
        """The first release marked only the root."""
        return FRAMES_ARE_MARKED in self._mark_text()

    @property
    def has_lost_its_disk(self) -> bool:
        """The folder under a mount point may bear a mark too, from before the frames were moved."""
        return FRAMES_HAVE_A_DISK in self._mark_text() and not self._frames_have_a_disk()

    def mark(self) -> None:
        self._write(FRAMES_MARK, MARK_TEXT)
        self._write(MARK, self._due_mark_text())

    def is_marked(self) -> bool:
        return not self.fault() and self._mark_text() == self._due_mark_text()

    def fault(self, *, may_mark: bool = False) -> str:
        if may_mark and self.has_lost_its_disk:
            return FRAMES_NOT_MOUNTED
        return super().fault(may_mark=may_mark) or (FRAMES_NOT_MOUNTED if self._are_frames_away() else "")

    def write_fault(self) -> str:
        cause = disk_fault(self.frames)
        return cause and f"The data folder's frames/ takes no new frames: {cause}."

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def write(self, name: str, content: bytes | Path) -> str:
        self._refuse_if_away(name)
        return self._write(name, content)

    def create(self, name: str, content: bytes) -> str:
        """With no renaming, most file systems sync the file and its name in one go."""
        self._refuse_if_away(name)
        file = self.root / name
        folders = [file.parent]
        if not file.parent.is_dir():
            file.parent.mkdir(0o750, parents=True, exist_ok=True)
            folders = [self.root / folder for folder in Path(name).parents]
        try:
            file.write_bytes(content)
            _sync(file, os.O_RDWR)
        except OSError:
            file.unlink(missing_ok=True)
            raise
        _sync_folders(folders)
        return name

    def _refuse_if_away(self, name: str) -> None:
        # Under a bare mount point it would be hidden when the disk is back.
        if name.startswith(f"{FRAMES}/") and self._are_frames_away():
            raise StorageError(None, "the disk of frames/ is not mounted")

    def _write(self, name: str, content: bytes | Path) -> str:
        with replacing(file := self.root / name) as partial:
            if isinstance(content, Path):
                shutil.copyfile(content, partial)
            else:
                partial.write_bytes(content)
            _sync(partial, os.O_RDWR)
        _sync_folders([file.parent])
        return name

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            (self.root / name).unlink(missing_ok=True)

    def names(self, folder: str) -> list[str]:
        return [file.relative_to(self.root).as_posix() for file in (self.root / folder).rglob("*") if file.is_file()]

    def present(self, names: Iterable[str]) -> set[str]:
        # Several times as fast as pathlib, which counts over 100,000 frames.
        return {name for name in names if os.path.exists(f"{self.root}/{name}")}  # noqa: PTH110

    def fetch(self, names: Iterable[str]) -> None:
        pass

    def _mark_text(self) -> bytes:
        with suppress(OSError):
            return self.read(MARK)
        return b""

    def _due_mark_text(self) -> bytes:
        # A cluster's machines may each mount the folder in another way.
        has_disk = connection.vendor == "sqlite" and self._frames_have_a_disk()
        return MARK_TEXT + FRAMES_ARE_MARKED + FRAMES_HAVE_A_DISK * has_disk

    def _are_frames_away(self) -> bool:
        return self.has_marked_frames and (not self.present([FRAMES_MARK]) or self.has_lost_its_disk)

    def _frames_have_a_disk(self) -> bool:
        return self.frames.stat().st_dev != self.root.stat().st_dev


class Bucket(Store):
    """Not through django-storages, which builds a client for each thread, and so for each request under ASGI."""

    def __init__(self, name: str, copies: Path) -> None:
        from obstore.store import S3Store

        self.root, self._name = copies, name
        self._s3 = S3Store(
            name,
            config=settings.BUCKET_ACCESS,
            client_options={"allow_http": True, "connect_timeout": "3s", "read_timeout": "10s", "timeout": "1h"},
            retry_config={"max_retries": 1},
        )

    def __str__(self) -> str:
        return f"The bucket '{self._name}'"

    def read(self, name: str) -> bytes:
        with _translated():
            return self._s3.get(name).bytes().to_bytes()

    def write(self, name: str, content: bytes | Path) -> str:
        with _translated(missing=StorageError):
            self._s3.put(name, content)
        return name

    def delete(self, names: Collection[str]) -> None:
        with _translated(missing=StorageError):
            self._s3.delete(list(names))

    def names(self, folder: str) -> list[str]:
        with _translated(missing=StorageError):
            return [entry["path"] for page in self._s3.list(folder, chunk_size=1000) for entry in page]

    def present(self, names: Iterable[str]) -> set[str]:
        wanted = set(names)
        folders = {name.rpartition("/")[0] for name in wanted}
        return {name for folder in folders for name in self.names(folder) if name in wanted}

    def fetch(self, names: Iterable[str]) -> None:
        missing = []
        for name in set(names):
            try:
                os.utime(self.root / name)
            except FileNotFoundError:
                missing.append(name)
        with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as threads:
            list(threads.map(self._download, missing))

    def _download(self, name: str) -> None:
        with suppress(FileNotFoundError), _translated():
            chunks = self._s3.get(name)
            with replacing(self.root / name) as partial, partial.open("wb") as copy:
                copy.writelines(chunks)


def store() -> Store:
    return _bucket() if settings.BUCKET else Folder(Path(settings.MEDIA_ROOT))


def disk_fault(folder: Path) -> str:
    """Why nothing can be written there; empty if no cause shows."""
    if not os.access(folder, os.W_OK):
        return "it is read-only, or belongs to another user"
    free = shutil.disk_usage(folder).free
    return f"its disk is full, with {free // 1000} kB free" if free < FULL_BELOW_BYTES else ""


def cause_of(error: OSError) -> str:
    """Without the file's path."""
    cause = error.strerror or "it does not exist"
    return cause[0].lower() + cause[1:]


def forget_old_copies() -> None:
    if settings.BUCKET:
        for file in store().root.rglob("*"):
            with suppress(FileNotFoundError):
                if file.is_file() and time.time() - file.stat().st_mtime > COPIES_KEPT.total_seconds():
                    file.unlink()


@functools.cache
def _bucket() -> Bucket:
    return Bucket(settings.BUCKET, settings.MEDIA_ROOT / "copies")


@contextmanager
def _translated(missing: type[OSError] = FileNotFoundError) -> Iterator[None]:
    from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

    try:
        yield
    except FileNotFoundError as error:
        raise missing(None, "it does not exist") from error
    except (PermissionDeniedError, UnauthenticatedError) as error:
        raise StorageError(None, "its access key was refused") from error
    except BaseError as error:
        raise StorageError(None, "its server does not answer, or is failing") from error


def _sync_folders(folders: Iterable[Path]) -> None:
    """A folder holds its files' names. Windows cannot open one, and needs no such step."""
    for folder in folders if os.name == "posix" else ():
        _sync(folder, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
