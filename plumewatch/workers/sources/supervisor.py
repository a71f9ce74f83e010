"""Keeps one thread on each camera that needs one, as admins add, change and remove them."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings

from plumewatch.apps.membership.member import member
from plumewatch.apps.sources.errors import LoginError
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.apps.sources.stations import excuse_sleepers
from plumewatch.core.errors import InputError
from plumewatch.core.storage import OUTAGES
from plumewatch.workers.sources.feed import CameraFeed
from plumewatch.workers.sources.folder import watch_folder
from plumewatch.workers.sources.ftp import FtpServer, store_uploads
from plumewatch.workers.sources.patrol import patrol
from plumewatch.workers.sources.poller import poll_snapshots, sample_stream
from plumewatch.workers.sources.sweep import follow_sweep

logger = logging.getLogger(__name__)

RUNNERS: dict[str, Callable[[CameraFeed], None]] = {
    Source.SNAPSHOT: poll_snapshots,
    Source.STREAM: sample_stream,
    Source.ONVIF: patrol,
    Source.SWEEP: follow_sweep,
    Source.FOLDER: watch_folder,
    Source.FTP: store_uploads,
}
SLEEPERS_EVERY_S = 20.0
RETRY_S = 5.0
RETRY_LOGIN_S = 300.0
"""Cameras lock an account after a few wrong passwords. Saving a new one retries at once."""


class Supervisor:
    """One process leads for each kind of source, and any other stands by."""

    def __init__(self, host: str) -> None:
        self._host, self._feeds = host, dict[int, CameraFeed]()
        self._ftp: FtpServer | None = None
        self._sleepers_due = 0.0

    def supervise(self) -> None:
        own = Connection.objects.fetched_here().filter(source__in=list(filter(member.leads, RUNNERS)))
        current = own.values_list("pk", "revision", "order", "steered_until", "camera__azimuth", "camera__fov")
        wanted = {row[0]: row[1:] for row in current}
        for pk, feed in list(self._feeds.items()):
            if pk in wanted and wanted[pk][0] == feed.connection.revision:
                kept = feed.connection
                kept.order, kept.steered_until, kept.camera.azimuth, kept.camera.fov = wanted[pk][1:]
            else:
                self._feeds.pop(pk).stopped.set()
        if wanted.keys() - self._feeds.keys():
            for connection in own.select_related("camera__site"):
                if connection.pk not in self._feeds:
                    feed = self._feeds[connection.pk] = CameraFeed(connection)
                    threading.Thread(
                        target=_keep_running, args=[feed], name=f"camera-{connection.pk}", daemon=True
                    ).start()
        self._serve_ftp()
        if time.monotonic() >= self._sleepers_due:
            self._sleepers_due = time.monotonic() + SLEEPERS_EVERY_S
            excuse_sleepers()

    def close(self) -> None:
        for feed in list(self._feeds.values()):
            feed.stopped.set()
        if self._ftp:
            self._ftp.close()

    def _serve_ftp(self) -> None:
        """No port is opened until a camera needs it."""
        feeds = [feed for feed in self._feeds.values() if feed.connection.source == Source.FTP]
        if feeds and not self._ftp:
            try:
                self._ftp, fault = FtpServer(self._host), ""
            except OSError as error:
                fault = f"The FTP server cannot start on port {settings.FTP_PORT}: {error.strerror or error}"
            for feed in feeds:
                feed.report(fault)
        if self._ftp and not member.leads(Source.FTP):
            self._ftp.close()
            self._ftp = None
        if self._ftp:
            self._ftp.accounts.feeds = {one.connection.ftp_account: one for one in feeds}


def _keep_running(feed: CameraFeed) -> None:
    while not feed.stopped.is_set():
        pause_s = RETRY_S
        try:
            RUNNERS[feed.connection.source](feed)
        except Exception as error:
            if feed.stopped.is_set():
                return
            pause_s = RETRY_LOGIN_S if isinstance(error, LoginError) else RETRY_S
            # Only our own messages are known to hold no password.
            cause = str(error) if isinstance(error, InputError) else type(error).__name__
            if isinstance(error, OUTAGES):
                cause = "Plumewatch cannot store its pictures just now."
            elif not isinstance(error, InputError):
                logger.error(
                    "%s: %s\n%s", feed.connection.camera, cause, "".join(traceback.format_tb(error.__traceback__))
                )
            with suppress(*OUTAGES):
                feed.report(cause, is_login_refused=isinstance(error, LoginError))
        feed.stopped.wait(pause_s)
