"""One attempt at a job: it keeps the lease, reports progress, and stops when the job is no longer its own."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.db import DatabaseError, close_old_connections, connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from filelock import FileLock

from plumewatch.apps.jobs.models import Job, Status
from plumewatch.apps.jobs.services import give_back
from plumewatch.core.errors import InputError, ProcessDiedError, legible
from plumewatch.core.lease import LeaseLostError
from plumewatch.core.progress import Progress
from plumewatch.core.storage import StorageError, store

logger = logging.getLogger(__name__)

REPORT_EVERY_S = 1.0
MOST_NOTICES = 50


class Run:
    def __init__(self, job: Job, watcher: Progress = lambda *report: None) -> None:
        self.job, self.scratch, self.lost = job, job.folder / "scratch", threading.Event()
        self._watcher = watcher
        self._lease = job.lease
        self._news: dict[str, Any] = {"notices": []}

    @property
    def source(self) -> Path:
        """The path that a command gave, or the one upload, or the folder of several."""
        if "path" in self.job.options:
            return Path(self.job.options["path"])
        uploads = list((folder := store().folder(self.job.uploads)).iterdir())
        return uploads[0] if len(uploads) == 1 else folder

    def progress(self, step: str, done: int, total: int) -> None:
        if self.lost.is_set():
            raise LeaseLostError
        self._news = self._news | {"step": legible(step)[:100], "done": done, "total": total}
        self._watcher(step, done, total)

    def show(self, result: dict[str, Any]) -> None:
        """What there is to see so far."""
        self._news = self._news | {"result": result}

    def notify(self, notice: str) -> None:
        self._news = self._news | {"notices": [*self._news["notices"], legible(notice)][:MOST_NOTICES]}

    @contextmanager
    def finishing(self) -> Iterator[Job]:
        """A transaction that commits only while the job is still this run's. Set the job's outcome and result in it."""
        with transaction.atomic():
            yield self.job
            if not self._end(Status.DONE, self.job.outcome, result=self.job.result):
                raise LeaseLostError

    def perform(self, work: Callable[["Run"], None]) -> Job:
        self.job.folder.mkdir(parents=True, exist_ok=True)
        # The lock holds back this attempt until a stalled earlier one has noticed that it is over.
        with self._heartbeat(), FileLock(self.job.folder / "lock"):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                work(self)
            except LeaseLostError:
                pass
            except KeyboardInterrupt:
                self._end(Status.CANCELLED, "")
                raise
            except ProcessDiedError:
                give_back(self.job, crashed=True)
            except StorageError:
                give_back(self.job, crashed=False)
            except InputError as error:
                self._end(Status.FAILED, str(error))
            except OSError as error:
                name = f"{Path(error.filename).name}: " if error.filename else ""
                self._end(Status.FAILED, f"{name}{error.strerror or error}.")
            except DatabaseError:
                raise
            except Exception:
                logger.exception("Job %d failed", self.job.pk)
                self._end(Status.FAILED, _("It met a fault in Plumewatch. The server's log has the details."))
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)
        self.job.refresh_from_db()
        if not self.job.is_unfinished:
            store().delete_folder(self.job.uploads)
        return self.job

    def _end(self, status: Status, outcome: str, **more: Any) -> bool:
        return self._lease.release(
            status=status, outcome=legible(outcome), finished_at=timezone.now(), **self._news | more
        )

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        over = threading.Event()

        def beat() -> None:
            while not over.wait(REPORT_EVERY_S):
                close_old_connections()
                try:
                    with suppress(DatabaseError):
                        self._lease.renew(**self._news)
                except LeaseLostError:
                    self.lost.set()
            connection.close()

        (thread := threading.Thread(target=beat, name="heartbeat", daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            thread.join()
