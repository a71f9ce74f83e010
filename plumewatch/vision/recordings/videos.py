"""A video file's frames, decoding no more of them than are wanted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from plumewatch.vision.imaging.pictures import MAX_PIXELS, Picture

LONGEST_WAIT_S = 20.0
"""For a key frame, which decodes alone. Where they are further apart, the frames between are decoded too."""
MOST_REORDERED_FRAMES = 16
TOLERANCE_S = 1e-4


class Facts(NamedTuple):
    """As the container claims."""

    plays_for_s: float
    frames: int
    created: datetime | None


class Shot(NamedTuple):
    picture: Picture
    number: int
    played_s: float


@contextmanager
def open_video(file: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with av.open(file) as container:
        stream = container.streams.video[0]
        if stream.codec_context is None:
            raise av.DecoderNotFoundError(0, "its codec is not known")
        stream.codec_context.options["max_pixels"] = str(MAX_PIXELS)
        yield container, stream


def read_facts(file: Path) -> Facts | None:
    """None if it is no video that can be read."""
    with suppress(av.FFmpegError, IndexError), open_video(file) as (container, stream):
        created, plays_for_s = None, (container.duration or 0) / av.time_base
        with suppress(KeyError, ValueError):
            created = datetime.fromisoformat(container.metadata["creation_time"])
            created = created.replace(tzinfo=created.tzinfo or UTC).astimezone(UTC)
        return Facts(plays_for_s, stream.frames or round(plays_for_s * _rate(stream)), created)
    return None


@dataclass
class Playback:
    file: Path
    played_s: float = 0.0
    """How far it has been read."""
    is_damaged: bool = False
    """Some frames could not be decoded, and were passed over."""

    def every_frame(self) -> Iterator[Shot]:
        with open_video(self.file) as (container, stream):
            stream.thread_type = "AUTO"
            first_s, step_s = None, 1 / _rate(stream)
            for number, frame in enumerate(container.decode(stream)):
                time_s = number * step_s if frame.time is None else frame.time
                first_s = time_s if first_s is None else first_s
                self.played_s = time_s - first_s + step_s
                yield Shot(_upright(frame), number, time_s - first_s)

    def sampled(self, due_s: float, every_s: float) -> Iterator[Shot]:
        """The first key frame from `due_s` on, and so on, each at least `every_s` after the one before."""
        with open_video(self.file) as (container, stream):
            decoder, times = stream.codec_context, dict[int, float]()
            waiting: list[av.Packet[Any]] = []
            key_number, key_s, decoded, is_running = 0, 0.0, 0, False

            def decode(packets: "list[av.Packet[Any] | None]") -> Iterator[Shot]:
                nonlocal due_s, decoded
                for packet in packets:
                    try:
                        frames = decoder.decode(packet)
                    except av.InvalidDataError:
                        self.is_damaged, frames = True, []
                    for frame in frames:
                        time_s, decoded = times.get(frame.pts or 0, -math.inf), decoded + 1
                        if time_s >= due_s - TOLERANCE_S:
                            due_s = time_s + every_s
                            yield Shot(_upright(frame), key_number + decoded - 1, time_s)
                    if packet is None:
                        decoder.flush_buffers()
                        decoded = 0

            for number, (packet, time_s) in enumerate(self._packets(container, stream)):
                if packet.is_keyframe:
                    yield from decode([None] if is_running else [])
                    waiting, times, key_number, key_s, is_running = [], {}, number, time_s, False
                # The decoder hands this on to the frame, also where the file has no times or they jump.
                packet.pts, times[number] = number, time_s
                waiting.append(packet)
                if packet.is_keyframe and time_s >= due_s - TOLERANCE_S:
                    yield from decode([packet, None])
                    # Some streams refresh their picture a strip at a time, so that no frame decodes alone.
                    is_running = due_s <= time_s + TOLERANCE_S
                if is_running or time_s >= max(due_s, key_s + LONGEST_WAIT_S) - TOLERANCE_S:
                    yield from decode([*waiting])
                    waiting, is_running = [], True
            yield from decode([None] if is_running else [])

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[tuple["av.Packet[Any]", float]]:
        """Each with its time from the first. A clock that is set back in mid-file is taken to have run on."""
        origin_s, step_s, tick_s = None, 1 / _rate(stream), float(stream.time_base or 0)
        for number, packet in enumerate(one for one in container.demux(stream) if one.size):
            ticks = packet.dts if packet.pts is None else packet.pts
            time_s = number * step_s if ticks is None else ticks * tick_s
            if origin_s is None or time_s - origin_s < self.played_s - max(MOST_REORDERED_FRAMES * step_s, 5):
                origin_s = time_s - self.played_s
            self.played_s = max(self.played_s, time_s - origin_s + step_s)
            yield packet, time_s - origin_s


def _rate(stream: av.VideoStream) -> float:
    # A bare stream has no times, and claims 25 frames a second whatever its own header says.
    own = stream.codec_context.framerate if stream.start_time is None else None
    return float(own or stream.average_rate or stream.guessed_rate or 25)


def _upright(frame: av.VideoFrame) -> Picture:
    pixels = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
    return Picture.from_pixels(np.ascontiguousarray(pixels, np.uint8))
