"""Pictures from an RTSP or MJPEG stream, through PyAV."""

import re
import socket
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any
from urllib.parse import SplitResult, quote

import av
from django.utils.translation import gettext as _

from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.http import MOST_REDIRECTS, SILENCE_S, WHOLE_REPLY_S, CameraClient
from plumewatch.apps.sources.models import Connection
from plumewatch.core.addresses import check_url, resolve
from plumewatch.vision.imaging.pictures import MAX_BYTES, MAX_PIXELS, encode_jpeg

KEY_FRAMES_FROM_S = 4.0
"""At this interval and above, the frames between key frames are not even decoded."""

Offer = Callable[[], bytes]
"""A picture that costs nothing unless it is taken."""


def stream_pictures(connection: Connection) -> Generator[Offer]:
    try:
        yield from _rtsp(connection) if connection.url.lower().startswith("rtsp") else _mjpeg(connection)
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginError from None
    except av.FFmpegError as error:
        # Not the error itself, which names the URL with its password.
        raise SourceError(_("The stream cannot be read: %(cause)s.") % {"cause": error.strerror}) from None
    raise SourceError(_("The stream has ended."))


def _rtsp(connection: Connection) -> Iterator[Offer]:
    own = check_url(connection.url, ["rtsp"])
    parts, address = _follow_redirects(own)
    is_own = connection.username and parts.hostname == own.hostname
    login = f"{quote(connection.username, '')}:{quote(connection.password, '')}@" if is_own else ""
    url = parts._replace(netloc=f"{login}{f'[{address}]' if ':' in address else address}:{parts.port or 554}").geturl()
    options = {"rtsp_transport": "tcp", "allowed_media_types": "video", "protocol_whitelist": "rtsp,rtp,tcp"}
    with av.open(url, format="rtsp", options=options, timeout=(2 * SILENCE_S, SILENCE_S)) as container:
        if not container.streams.video:
            raise SourceError(_("The stream has no video."))
        video = container.streams.video[0]
        video.codec_context.options["max_pixels"] = str(MAX_PIXELS)
        key_frames_only, deadline = connection.interval_s >= KEY_FRAMES_FROM_S, time.monotonic() + 2 * WHOLE_REPLY_S
        for packet in container.demux(video):
            if time.monotonic() > deadline:
                raise SourceError(_("The stream carries no picture that can be decoded."))
            for frame in _decoded(packet) if packet.is_keyframe or not key_frames_only else ():
                deadline = time.monotonic() + 2 * WHOLE_REPLY_S
                yield lambda frame=frame: encode_jpeg(frame.to_ndarray(format="bgr24"), 92)  # type: ignore[misc]


def _decoded(packet: "av.Packet[Any]") -> list[av.VideoFrame]:
    """A damaged packet is no reason to hang up."""
    try:
        return [frame for frame in packet.decode() if isinstance(frame, av.VideoFrame) and not frame.is_corrupt]
    except av.InvalidDataError:
        return []


def _follow_redirects(parts: SplitResult) -> tuple[SplitResult, str]:
    """FFmpeg would follow one to anywhere, so the camera is asked first, and each hop is checked."""
    for _hop in range(MOST_REDIRECTS + 1):
        address = resolve(parts.hostname or "")
        try:
            with socket.create_connection((address, parts.port or 554), SILENCE_S) as link:
                link.sendall(
                    f"DESCRIBE {parts.geturl()} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode()
                )
                reply = _reply_head(link)
        except OSError as error:
            raise SourceError(_("The camera cannot be reached: %(cause)s") % {"cause": error}) from error
        if not (moved := re.match(r"RTSP/\S+ 3\d\d.*?\nLocation: *(\S+)", reply, re.DOTALL | re.IGNORECASE)):
            return parts, address
        parts = check_url(moved[1], ["rtsp"])
    raise SourceError(_("The camera redirects too often."))


def _reply_head(link: socket.socket) -> str:
    reply, deadline = b"", time.monotonic() + WHOLE_REPLY_S
    while not re.search(rb"\n\r?\n", reply) and (chunk := link.recv(4096)):
        reply += chunk
        if len(reply) > 2**16 or time.monotonic() > deadline:
            raise SourceError(_("The camera does not answer in RTSP."))
    return reply.decode("latin-1")


class _Body:
    """A reply as a file. It ends if no picture comes of it within the caps."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._waiting = chunks, b""
        self.renew()

    def renew(self) -> None:
        self._left, self._deadline = MAX_BYTES, time.monotonic() + WHOLE_REPLY_S

    def read(self, size: int) -> bytes:
        if self._left < 0 or time.monotonic() > self._deadline:
            return b""
        self._waiting = self._waiting or next(self._chunks, b"")
        part, self._waiting = self._waiting[:size], self._waiting[size:]
        self._left -= len(part)
        return part


def _mjpeg(connection: Connection) -> Iterator[Offer]:
    with closing(CameraClient(connection)) as client, client.open(connection.url) as response:
        if not response.headers.get("content-type", "").startswith("multipart/"):
            raise SourceError(_("That address is no MJPEG stream. If it is one picture, choose the source 'snapshot'."))
        body = _Body(response.iter_bytes())
        with av.open(body, "r", format="mpjpeg", options={"probesize": "32", "analyzeduration": "1"}) as container:
            for packet in container.demux():
                if packet.size:
                    body.renew()
                    yield lambda packet=packet: bytes(packet)  # type: ignore[misc]
