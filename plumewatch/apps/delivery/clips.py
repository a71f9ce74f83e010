"""An alarm's frames as a short video, for someone who has no console."""

import tempfile
from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import chain
from pathlib import Path

import av

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import Footage
from plumewatch.apps.frames.intake import DECODING
from plumewatch.apps.frames.models import Frame
from plumewatch.core.errors import PictureError
from plumewatch.core.sampling import evenly
from plumewatch.vision.imaging.arrays import Pixels
from plumewatch.vision.imaging.overlay import FRAME_PIXELS, annotate
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.imaging.windows import shrunk

MOST_FRAMES, FRAMES_PER_S = 48, 4
MARGIN = timedelta(minutes=10)
WIDEST_PX = 1920
"""Phones decode no more than this in hardware."""


def clip_of(alarm: Alarm) -> bytes | None:
    """From shortly before the first sign of the plume. None if all its pictures are gone."""
    pictures = _pictures(alarm)
    first = next(pictures, None)
    return None if first is None else _encode(chain([first], pictures), _even_size(first))


def _frames(alarm: Alarm) -> Iterable[Frame]:
    span = (alarm.first_seen_at - MARGIN, alarm.last_seen_at + MARGIN)
    frames = alarm.sequence.frames.filter(captured_at__range=span).order_by("captured_at")
    chosen = evenly(list(frames.values_list("pk", flat=True)), MOST_FRAMES - 1)
    return Frame.objects.filter(pk__in=[*chosen, alarm.frame_id]).defer("heat").order_by("captured_at")


def _pictures(alarm: Alarm) -> Iterator[Pixels]:
    camera = alarm.view.camera
    mark = "" if camera.footage == Footage.LIVE else f"[{camera.get_footage_display().upper()}] "
    for frame in _frames(alarm):
        time = frame.captured_at.astimezone(camera.site.zone)
        try:
            with DECODING:
                picture = Picture.from_pixels(frame.picture().reduced(4 * FRAME_PIXELS))
        except (FileNotFoundError, PictureError):
            continue
        yield annotate(picture, alarm.box, f"{mark}{camera.site} ({alarm.view})   {time:%Y-%m-%d %H:%M:%S %Z}")


def _even_size(picture: Pixels) -> tuple[int, int]:
    """Browsers play only 4:2:0 colour, which needs even sides."""
    height, width = picture.shape[:2]
    scale = min(1, WIDEST_PX / max(width, height))
    return 2 * round(width * scale / 2), 2 * round(height * scale / 2)


def _encode(pictures: Iterable[Pixels], size: tuple[int, int]) -> bytes:
    # Into a file, because moving the index to the front, so that it plays while loading, opens it a second time.
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "clip.mp4"
        with av.open(file, "w", options={"movflags": "+faststart"}) as container:
            stream = container.add_stream("h264", FRAMES_PER_S, {"preset": "veryfast", "crf": "20", "threads": "1"})
            (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
            for pixels in pictures:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(shrunk(pixels, size), "bgr24")))
            container.mux(stream.encode())
        return file.read_bytes()
