"""Pictures from an RTSP or MJPEG stream."""

import re
import socket
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import SplitResult, quote

import av
from django.utils.translation import gettext as _

from plumewatch.apps.sources import http
from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.mjpeg import split_jpegs
from plumewatch.apps.sources.models import Connection
from plumewatch.core.addresses import check_url, resolve
from plumewatch.vision.imaging.pictures import MAX_BYTES, MAX_PIXELS, encode_jpeg

KEY_FRAMES_FROM_S = 4.0
"""At this interval and above, the frames between key frames are not even decoded."""
RTSP_PORTS = {"rtsp": 554, "rtsps": 322}
MOST_REORDERED_FRAMES = 32


@dataclass(frozen=True)
class Offer:
    """A picture that costs nothing unless it is taken, by calling this."""

    take: Callable[[], bytes]
    at: float
    """When it reached us, by `time.monotonic`. A decoder may hold it back for some frames after that."""

    def __call__(self) -> bytes:
        return self.take()


def stream_pictures(connection: Connection, count: http.Count = http.uncounted, url: str = "") -> Generator[Offer]:
    """From the connection's address, unless there is a `url`."""
    url = url or connection.url
    try:
        yield from (_rtsp if url.lower().startswith("rtsp") else _mjpeg)(connection, url, count)
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginError from None
    except av.FFmpegError as error:
        # Not the error itself, which names the URL with its password.
        raise SourceError(_("The stream cannot be read: %(cause)s.") % {"cause": error.strerror}) from None
    raise SourceError(_("The stream has ended."))


def _rtsp(connection: Connection, url: str, count: http.Count) -> Iterator[Offer]:
    own, longest_s = check_url(url, RTSP_PORTS), 2 * http.WHOLE_REPLY_S
    parts, address = _follow_redirects(own, verify=not connection.trust_certificate)
    is_own = connection.username and parts.hostname == own.hostname
    login = f"{quote(connection.username, '')}:{quote(connection.password, '')}@" if is_own else ""
    url = parts._replace(netloc=f"{login}{f'[{address}]' if ':' in address else address}:{_port(parts)}").geturl()
    options = {
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "protocol_whitelist": "rtsp,rtp,tcp,tls",
        "timeout": str(round(http.SILENCE_S * 1e6)),
        "tls_verify": str(int(not connection.trust_certificate)),
        "verifyhost": parts.hostname or "",
        "ca_file": http.authorities(),
        # What FFmpeg reads while it finds out the format is seconds old when it hands that over.
        "fflags": "nobuffer",
        "fpsprobesize": "0",
    }
    with av.open(url, format="rtsp", options=options, timeout=longest_s) as container:
        if not container.streams.video:
            raise SourceError(_("The stream has no video."))
        decoder = _Decoder(container.streams.video[0], key_frames_only=connection.interval_s >= KEY_FRAMES_FROM_S)
        deadline = time.monotonic() + longest_s
        for packet in container.demux(container.streams.video[0]):
            count(packet.size)
            for offer in decoder.offers(packet):
                yield offer
                deadline = time.monotonic() + longest_s
            if time.monotonic() > deadline:
                raise SourceError(_("The stream carries no picture that can be decoded."))


class _Decoder:
    def __init__(self, stream: av.VideoStream, *, key_frames_only: bool) -> None:
        self._codec, self._key_frames_only = stream.codec_context, key_frames_only
        self._codec.options["max_pixels"] = str(MAX_PIXELS)
        self._arrivals: dict[int | None, float] = {}

    def offers(self, packet: "av.Packet[Any]") -> list[Offer]:
        now, frames = time.monotonic(), []
        self._arrivals = dict([*self._arrivals.items(), (packet.pts, now)][-MOST_REORDERED_FRAMES:])
        if self._key_frames_only and packet.is_keyframe:
            # Where there are B-frames, it would otherwise be held back until one or two more key frames had come.
            frames = self._decoded(packet) + self._decoded(None)
            self._codec.flush_buffers()
            # Some streams refresh their picture a strip at a time, so that no frame decodes alone.
            self._key_frames_only = bool(frames)
        elif not self._key_frames_only:
            frames = self._decoded(packet)
        return [Offer(partial(_as_jpeg, frame), self._arrivals.get(frame.pts, now)) for frame in frames]

    def _decoded(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        """A damaged packet is no reason to hang up."""
        try:
            return [frame for frame in self._codec.decode(packet) if not frame.is_corrupt]
        except av.InvalidDataError:
            return []


def _as_jpeg(frame: av.VideoFrame) -> bytes:
    pixels: Any = frame.to_ndarray(format="bgr24")
    return encode_jpeg(pixels, 92)


def _port(parts: SplitResult) -> int:
    return parts.port or RTSP_PORTS[parts.scheme]


def _follow_redirects(parts: SplitResult, *, verify: bool) -> tuple[SplitResult, str]:
    """FFmpeg would follow one to anywhere, so the camera is asked first, and each hop is checked."""
    for _hop in range(http.MOST_REDIRECTS + 1):
        address, is_secure = resolve(parts.hostname or ""), parts.scheme == "rtsps"
        try:
            with ExitStack() as links:
                link = links.enter_context(socket.create_connection((address, _port(parts)), http.SILENCE_S))
                if is_secure:
                    secure = http.tls(verify=verify).wrap_socket(link, server_hostname=parts.hostname)
                    link = links.enter_context(secure)
                link.sendall(
                    f"DESCRIBE {parts.geturl()} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode()
                )
                reply = _reply_head(link)
        except OSError as error:
            raise http.unreachable(error) from error
        if not (moved := re.match(r"RTSP/\S+ 3\d\d.*?\nLocation: *(\S+)", reply, re.DOTALL | re.IGNORECASE)):
            return parts, address
        parts = check_url(moved[1], ["rtsps"] if is_secure else RTSP_PORTS)
    raise SourceError(_("The camera redirects too often."))


def _reply_head(link: socket.socket) -> str:
    reply, deadline = b"", time.monotonic() + http.WHOLE_REPLY_S
    while not re.search(rb"\n\r?\n", reply) and (chunk := link.recv(4096)):
        reply += chunk
        if len(reply) > 2**16 or time.monotonic() > deadline:
            raise SourceError(_("The camera does not answer in RTSP."))
    return reply.decode("latin-1")


def _mjpeg(connection: Connection, url: str, count: http.Count) -> Iterator[Offer]:
    with closing(http.CameraClient(connection, count)) as client, client.open(url) as response:
        if not response.headers.get("content-type", "").lower().startswith("multipart/"):
            raise SourceError(_("That address is no MJPEG stream. If it is one picture, choose the source 'snapshot'."))
        download = http.Download(response, MAX_BYTES, count)
        for jpeg in split_jpegs(download):
            yield Offer(partial(bytes, jpeg), time.monotonic())
            download.renew()
