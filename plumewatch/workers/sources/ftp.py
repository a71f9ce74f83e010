"""An FTP and FTPS server with an account for each camera. A finished upload is set aside at once, then stored."""

import hmac
import logging
import os
import shutil
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.exceptions import AuthenticationFailed
from pyftpdlib.handlers import TLS_DTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from plumewatch.apps.sources.folders import CAMERA_SUFFIXES
from plumewatch.core.errors import InputError
from plumewatch.vision.imaging.pictures import MAX_BYTES
from plumewatch.vision.recordings.formats import VIDEO_SUFFIXES
from plumewatch.workers.sources.certificate import own_certificate
from plumewatch.workers.sources.feed import CameraFeed
from plumewatch.workers.sources.uploads import Uploads, is_clip

logger = logging.getLogger(__name__)

# Enter, list, append, delete, rename, make folders and write, as cameras do; never read.
PERMISSIONS = "eladfmwT"
LEFTOVERS_LAST_S = 600
LARGEST_CLIP = 256 * 2**20
TAKEN = 0
"""The modification time of a file that has been set aside. Writing to it again undoes that."""
EVERY_ADDRESS = "0.0.0.0"
STARTED_AT = time.time()
SIGN_IN_NOTED_EVERY = timedelta(minutes=1)
SIGNED_IN = ""
WRONG_PASSWORD = "It signs in to the FTP server with a wrong password. Give the camera and Plumewatch the same one."
BROKE_OFF = "An upload by FTP broke off, did not fit on the disk, or was over 64 MiB (256 MiB for a video)."


def _folder(feed: CameraFeed, name: str) -> Path:
    folder: Path = settings.DATA_FOLDER / "ftp" / str(feed.connection.pk) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def store_uploads(feed: CameraFeed) -> None:
    """A camera's thread. An upload stays on disk until its frame is stored, so that none is lost."""
    received, home, tidied_at = _folder(feed, "received"), _folder(feed, "home"), 0.0
    uploads = Uploads(feed)
    # The account's password may just have been corrected.
    if feed.connection.is_login_refused:
        feed.report("")
    # The camera is told that an upload is safe just before it is set aside, and a crash may fall in between.
    for file in sorted(home.rglob("*")):
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < STARTED_AT:
                _set_aside(feed, file)
    while not feed.stopped.wait(0.2):
        _report_events(feed)
        for upload in sorted(received.glob("*/picture")):
            name = upload.with_name("name").read_text(encoding="utf-8")
            arrived_at = datetime.fromtimestamp(int(upload.parent.name) / 1e9, UTC)
            try:
                uploads.store(upload, name, arrived_at)
            except InputError as error:
                feed.report(str(error))
            shutil.rmtree(upload.parent)
        if time.monotonic() - tidied_at > LEFTOVERS_LAST_S:
            tidied_at = time.monotonic()
            _remove_leftovers(home)


def _report_events(feed: CameraFeed) -> None:
    connection = feed.connection
    while feed.ftp_events:
        if (event := feed.ftp_events.popleft()) != SIGNED_IN:
            feed.report(event, is_login_refused=event == WRONG_PASSWORD)
            continue
        if not connection.signed_in_at or timezone.now() - connection.signed_in_at > SIGN_IN_NOTED_EVERY:
            feed.remember(signed_in_at=timezone.now())
        if connection.is_login_refused:
            feed.report("")


def _set_aside(feed: CameraFeed, file: Path) -> None:
    """Before the session's next command, since many cameras use one name for every picture.

    It is a copy. FTP cannot tell a file's end from a broken link, so the camera may yet resume this one.
    """
    if file.suffix.lower() in CAMERA_SUFFIXES | VIDEO_SUFFIXES and file.is_file() and file.stat().st_mtime != TAKEN:
        slot = _folder(feed, "received") / str(time.time_ns())
        name = file.relative_to(_folder(feed, "home")).as_posix()
        try:
            slot.mkdir()
            (slot / "name").write_text(name, encoding="utf-8", errors="replace")
            shutil.copyfile(file, slot / "part").replace(slot / "picture")
            os.utime(file, (TAKEN, TAKEN))
        except OSError:
            shutil.rmtree(slot, ignore_errors=True)
            feed.ftp_events.append(BROKE_OFF)


def _remove_leftovers(home: Path) -> None:
    """Files that nobody has resumed, and dated folders once they are a day old."""
    for path in sorted(home.rglob("*"), reverse=True):
        with suppress(OSError):
            if path.is_file() and time.time() - path.stat().st_ctime > LEFTOVERS_LAST_S:
                path.unlink()
            elif path.is_dir() and time.time() - path.stat().st_mtime > 86_400 and path.name[0].isdigit():
                path.rmdir()


def _is_too_large(name: str, size: int) -> bool:
    return size > (LARGEST_CLIP if is_clip(name) else MAX_BYTES)


def passive_address() -> str | None:
    """Where a camera is told to send its file. None for the address of our own end of its connection."""
    address = settings.FTP_ADDRESS
    if address == EVERY_ADDRESS:
        # Compose publishes the ports on all of the host's addresses, and a container knows none of those.
        address = urlsplit(settings.PUBLIC_URL).hostname or EVERY_ADDRESS
    if address == EVERY_ADDRESS:
        logger.warning("Set PLUMEWATCH_FTP_ADDRESS to the address that cameras use, or some cannot upload.")
    return socket.gethostbyname(address) if address else None


class _Accounts(DummyAuthorizer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.feeds: dict[str, CameraFeed] = {}

    def validate_authentication(self, username: str, password: str, handler: Any) -> None:
        with suppress(InputError):
            feed = self.feeds.get(username.lower())
            if feed and hmac.compare_digest(password.encode(errors="replace"), feed.connection.password.encode()):
                handler.feed = feed
                self.user_table[username] = {"home": str(_folder(feed, "home")), "perm": PERMISSIONS, "operms": {}}
                self.user_table[username] |= {"msg_login": "Welcome.", "msg_quit": "Goodbye."}
                feed.ftp_events.append(SIGNED_IN)
                return
            if feed:
                feed.ftp_events.append(WRONG_PASSWORD)
        raise AuthenticationFailed


class _Transfer(TLS_DTPHandler):  # type: ignore[misc]
    def recv(self, size: int) -> bytes:
        if self.file_obj and _is_too_large(self.file_obj.name, self.file_obj.tell()):
            self._resp = ("552 The file is over 64 MiB, or 256 MiB for a video.", logger.debug)
            self.close()
            return b""
        chunk = bytes(super().recv(size))
        self.cmd_channel.feed.count(len(chunk))
        return chunk


class _Session(TLS_FTPHandler):  # type: ignore[misc]
    banner = "Plumewatch"
    dtp_handler = _Transfer
    feed: CameraFeed

    def pre_process_command(self, line: str, cmd: str, arg: str) -> None:
        # The account was changed or removed.
        if self.authenticated and self.feed.stopped.is_set():
            self.respond("421 Sign in again.")
            self.close_when_done()
        else:
            super().pre_process_command(line, cmd, arg)

    def on_file_received(self, file: str) -> None:
        _set_aside(self.feed, Path(file))

    def on_incomplete_file_received(self, file: str) -> None:
        with suppress(FileNotFoundError):
            if _is_too_large(file, Path(file).stat().st_size):
                Path(file).unlink()
        self.feed.ftp_events.append(BROKE_OFF)

    def ftp_RNTO(self, path: str) -> Any:  # noqa: N802
        """Some cameras upload under a passing name, and only then give the real one."""
        renamed = super().ftp_RNTO(path)
        _set_aside(self.feed, Path(path))
        return renamed


class FtpServer:
    def __init__(self, host: str) -> None:
        self.accounts = _Accounts()
        first, last = settings.FTP_PASSIVE_PORTS
        options = {
            "authorizer": self.accounts,
            "certfile": settings.FTP_CERTIFICATE or str(own_certificate(settings.DATA_FOLDER)),
            "passive_ports": range(first, last + 1),
            "masquerade_address": passive_address(),
        }
        self._server = FTPServer((host, settings.FTP_PORT), type("Session", (_Session,), options), IOLoop())
        self._server.max_cons = 0
        self._stopped = threading.Event()
        threading.Thread(target=self._serve, name="ftp", daemon=True).start()

    def close(self) -> None:
        self._stopped.set()

    def _serve(self) -> None:
        while not self._stopped.is_set():
            self._server.ioloop.loop(timeout=0.5, blocking=False)
        self._server.close_all()
