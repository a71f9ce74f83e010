"""Keeps one thread on each camera that needs one, as admins add, change and remove them."""

import logging
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings

from plumewatch.apps.cluster.crew import crew
from plumewatch.apps.sources.addresses import LoginError
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.vision.errors import InputError
from plumewatch.workers.repeating import OUTAGES
from plumewatch.workers.sources.ftp import FtpServer, store_uploads
from plumewatch.workers.sources.inlet import Inlet
from plumewatch.workers.sources.patrol import patrol
from plumewatch.workers.sources.pulling import poll_snapshots, sample_stream
from plumewatch.workers.sources.watching import watch_folder

logger = logging.getLogger(__name__)

RUNNERS: dict[str, Callable[[Inlet], None]] = {
    Source.SNAPSHOT: poll_snapshots,
    Source.STREAM: sample_stream,
    Source.ONVIF: patrol,
    Source.FOLDER: watch_folder,
    Source.FTP: store_uploads,
}
RETRY_S = 5.0
RETRY_LOGIN_S = 300.0
"""Cameras lock an account after a few wrong passwords. Saving a new one retries at once."""


class Supervisor:
    """One process leads for each kind of source, and any other stands by."""

    def __init__(self, host: str) -> None:
        self._host, self._inlets = host, dict[int, Inlet]()
        self._ftp: FtpServer | None = None

    def supervision(self) -> None:
        own = Connection.objects.filter(source__in=list(filter(crew.leads, RUNNERS)))
        wanted = {row[0]: row[1:] for row in own.values_list("pk", "revision", "order", "steered_until")}
        for pk, inlet in list(self._inlets.items()):
            if pk in wanted and wanted[pk][0] == inlet.connection.revision:
                inlet.connection.order, inlet.connection.steered_until = wanted[pk][1:]
            else:
                self._inlets.pop(pk).stopped.set()
        if wanted.keys() - self._inlets.keys():
            for connection in own.select_related("camera"):
                if connection.pk not in self._inlets:
                    inlet = self._inlets[connection.pk] = Inlet(connection)
                    threading.Thread(
                        target=_keep_running, args=[inlet], name=f"camera-{connection.pk}", daemon=True
                    ).start()
        self._serve_ftp()

    def close(self) -> None:
        for inlet in list(self._inlets.values()):
            inlet.stopped.set()
        if self._ftp:
            self._ftp.close()

    def _serve_ftp(self) -> None:
        """No port is opened until a camera needs it."""
        inlets = [inlet for inlet in self._inlets.values() if inlet.connection.source == Source.FTP]
        if inlets and not self._ftp:
            try:
                self._ftp, fault = FtpServer(self._host), ""
            except OSError as error:
                fault = f"The FTP server cannot start on port {settings.FTP_PORT}: {error.strerror or error}"
            for inlet in inlets:
                inlet.report(fault)
        if self._ftp and not crew.leads(Source.FTP):
            self._ftp.close()
            self._ftp = None
        if self._ftp:
            self._ftp.accounts.inlets = {one.connection.ftp_account: one for one in inlets}


def _keep_running(inlet: Inlet) -> None:
    while not inlet.stopped.is_set():
        pause_s = RETRY_S
        try:
            RUNNERS[inlet.connection.source](inlet)
        except Exception as error:
            if inlet.stopped.is_set():
                return
            pause_s = RETRY_LOGIN_S if isinstance(error, LoginError) else RETRY_S
            # Only our own messages are known to hold no password.
            cause = str(error) if isinstance(error, InputError) else type(error).__name__
            if isinstance(error, OUTAGES):
                cause = "The picture cannot be stored just now."
            elif not isinstance(error, InputError):
                logger.error(
                    "%s: %s\n%s", inlet.connection.camera, cause, "".join(traceback.format_tb(error.__traceback__))
                )
            with suppress(*OUTAGES):
                inlet.report(cause)
        inlet.stopped.wait(pause_s)
