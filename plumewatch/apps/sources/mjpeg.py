"""Cuts an MJPEG stream into pictures by JPEG's own markers.

Cameras leave out the first boundary, send another than the one they announce, or give no lengths or wrong ones.
"""

import re
from collections.abc import Iterable, Iterator

_START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    waiting, read = bytearray(), 0
    for chunk in chunks:
        waiting += chunk
        while True:
            if not read:
                if (start := waiting.find(_START + b"\xff")) < 0:
                    del waiting[: -len(_START)]
                    break
                del waiting[:start]
                read = len(_START)
            if not (marker := _MARKER.search(waiting, read)):
                read = max(read, len(waiting) - 1)
                break
            if marker[0] == _END:
                yield bytes(waiting[: marker.end()])
                waiting, read = waiting[marker.end() :], 0
            elif marker[0] == _START:
                # It had no end marker, so it ran up to the boundary.
                part = bytes(waiting[: marker.start()])
                yield re.sub(rb"\r?\n--[ -~\r\n]*\Z", b"", part)
                waiting, read = waiting[marker.start() :], 0
            elif len(waiting) < marker.end() + 2:
                read = marker.start()
                break
            else:
                # Past the whole segment, which may hold a thumbnail with markers of its own.
                read = marker.end() + int.from_bytes(waiting[marker.end() : marker.end() + 2])
