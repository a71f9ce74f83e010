"""What a camera's thread hands its pictures and its troubles to."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db import close_old_connections
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.sources import usage
from plumewatch.apps.sources.channels import preset_for
from plumewatch.apps.sources.models import Connection

logger = logging.getLogger(__name__)

TRAFFIC_SAVED_EVERY_S = 60
Result = TypeVar("Result")
# A few threads do all the database work, so that a thousand cameras need a few connections.
_database_threads = ThreadPoolExecutor(4, "database")


def with_database(work: Callable[[], Result]) -> Result:
    def run() -> Result:
        close_old_connections()
        return work()

    return _database_threads.submit(run).result()


def wall_time(monotonic: float) -> datetime:
    return timezone.now() - timedelta(seconds=time.monotonic() - monotonic)


class CameraFeed:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.stopped = connection, threading.Event()
        """The supervisor keeps its `order` and `steered_until` current, and its camera's `azimuth` and `fov`."""
        self.obeyed: str | None = None
        self.ftp_events: deque[str] = deque(maxlen=8)
        """From the FTP server's one thread, which must never wait for the database."""
        self._traffic, self._traffic_saved, self._traffic_due = 0, 0, 0.0

    def count(self, size: int) -> None:
        """Bytes that crossed the camera's link. It never waits for the database."""
        self._traffic += size

    def store(self, content: bytes, **fields: Any) -> None:
        def work() -> None:
            camera = Camera.objects.select_related("site").get(pk=self.connection.pk)
            if "name" in fields:
                fields["preset"] = preset_for(self.connection, camera, fields["name"], content)
            store_frame(camera=camera, content=content, **fields)

        with_database(work)
        self.report("")

    def report(self, error: str, *, is_login_refused: bool = False) -> None:
        """Show why the camera cannot be read; an empty text clears that."""
        if (traffic := self._traffic) > self._traffic_saved and time.monotonic() >= self._traffic_due:
            with_database(lambda: usage.count(self.connection.pk, traffic - self._traffic_saved))
            self._traffic_saved, self._traffic_due = traffic, time.monotonic() + TRAFFIC_SAVED_EVERY_S
        if (error[:300], is_login_refused) != (self.connection.error, self.connection.is_login_refused):
            logger.log(
                logging.WARNING if error else logging.INFO, "%s: %s", self.connection.camera, error or "connected"
            )
            self.remember(error=error[:300], is_login_refused=is_login_refused)

    def remember(self, **fields: Any) -> None:
        with_database(lambda: Connection.objects.filter(pk=self.connection.pk).update(**fields))
        vars(self.connection).update(fields)
