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

from plumewatch.core.database import DATABASE_OUTAGES
from plumewatch.core.files import replacing

MARK = "plumewatch-storage"
"""Tells a file that is gone from storage that is not there at all: a share not mounted, or another bucket."""
COPIES_KEPT = timedelta(days=14)
TRANSFERS_AT_ONCE = 16


class StorageError(OSError):
    """The bucket cannot be used just now."""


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
        self.write(MARK, b"Plumewatch keeps its files here.\n")

    def fault(self, *, may_mark: bool = False, must_write: bool = False) -> str:
        """Why it cannot be relied on; empty if it can."""
        try:
            try:
                self.read(MARK)
            except FileNotFoundError:
                if not may_mark:
                    return f"{self} is not where the frames are stored."
                must_write = True
            if must_write:
                self.mark()
        except OSError as error:
            return f"{self} cannot be used: {error.strerror or 'it does not exist'}."
        return ""


class Folder(Store):
    def __init__(self, root: Path) -> None:
        self.root = root

    def __str__(self) -> str:
        return "The data folder"

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def write(self, name: str, content: bytes | Path) -> str:
        with replacing(file := self.root / name) as partial:
            if isinstance(content, Path):
                shutil.copyfile(content, partial)
            else:
                partial.write_bytes(content)
            _sync(partial, os.O_RDWR)
        # The folder holds the file's name. Windows cannot open one, and needs no such step.
        if os.name == "posix":
            _sync(file.parent, os.O_RDONLY)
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


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
