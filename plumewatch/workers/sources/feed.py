"""What a camera's thread hands its pictures and its troubles to."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import close_old_connections

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.frames.intake import store_frame
from plumewatch.apps.sources.models import Connection

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
# A few threads do all the database work, so that a thousand cameras need a few connections.
_database_threads = ThreadPoolExecutor(4, "database")


def with_database(work: Callable[[], Result]) -> Result:
    def run() -> Result:
        close_old_connections()
        return work()

    return _database_threads.submit(run).result()


class CameraFeed:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.stopped = connection, threading.Event()
        """The supervisor keeps the connection's `order` and `steered_until` current."""
        self.obeyed: str | None = None
        self.ftp_events: deque[str] = deque(maxlen=8)
        """From the FTP server's one thread, which must never wait for the database."""

    def store(self, content: bytes, **fields: Any) -> None:
        cameras = Camera.objects.select_related("site").filter(pk=self.connection.pk)
        with_database(lambda: store_frame(camera=cameras.get(), content=content, **fields))
        self.report("")

    def report(self, error: str, *, is_login_refused: bool = False) -> None:
        """Show why the camera cannot be read; an empty text clears that."""
        if (error[:300], is_login_refused) != (self.connection.error, self.connection.is_login_refused):
            logger.log(
                logging.WARNING if error else logging.INFO, "%s: %s", self.connection.camera, error or "connected"
            )
            self.remember(error=error[:300], is_login_refused=is_login_refused)

    def remember(self, **fields: Any) -> None:
        with_database(lambda: Connection.objects.filter(pk=self.connection.pk).update(**fields))
        vars(self.connection).update(fields)
