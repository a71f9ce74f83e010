"""Stores an uploaded file: a picture as it is, and a video as a few of its frames."""

from collections import defaultdict, deque
from datetime import datetime, timedelta
from pathlib import Path

import av
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import SILENT_AFTER
from plumewatch.apps.sources.channels import mark_of
from plumewatch.apps.sources.errors import SourceError
from plumewatch.vision.imaging.frames import is_dated
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.recordings.capture_time import find_stamp
from plumewatch.vision.recordings.formats import VIDEO_SUFFIXES
from plumewatch.vision.recordings.videos import Playback, read_facts
from plumewatch.workers.sources.feed import CameraFeed

FRAMES_OF_A_SHORT_CLIP, SHORTEST_STEP_S = 3, 1.0
STEADY_PICTURES = 5
"""So many in ten minutes are enough to watch by."""


def is_clip(name: str) -> bool:
    return Path(name).suffix.lower() in VIDEO_SUFFIXES


class Uploads:
    def __init__(self, feed: CameraFeed) -> None:
        self._feed = feed
        self._pictures = defaultdict[object, deque[tuple[datetime, int]]](lambda: deque(maxlen=STEADY_PICTURES))
        """Of each channel's latest: when it came, and its width."""

    def store(self, file: Path, name: str, arrived_at: datetime) -> None:
        if is_clip(name):
            try:
                self._store_clip(file, name, arrived_at)
            except (av.FFmpegError, IndexError, OverflowError) as error:
                raise _unreadable(name) from error
            return
        picture = Picture.from_bytes(content := file.read_bytes())
        self._feed.store(content, name=name, arrived_at=arrived_at)
        self._pictures[mark_of(name, picture)].append((arrived_at, picture.width))

    def _store_clip(self, file: Path, name: str, arrived_at: datetime) -> None:
        if not (facts := read_facts(file)):
            raise _unreadable(name)
        if stamp := find_stamp(name, is_clip=True):
            start = stamp.time
        elif facts.created and is_dated(facts.created.timestamp()):
            start = facts.created
        else:
            start = arrived_at - timedelta(seconds=facts.plays_for_s)
        every_s = self._feed.connection.interval_s
        if facts.plays_for_s:
            every_s = min(every_s, max(facts.plays_for_s / FRAMES_OF_A_SHORT_CLIP, SHORTEST_STEP_S))
        shot = None
        for shot in Playback(file).sampled(0, every_s):
            if self._has_pictures_of_another_size(name, shot.picture, arrived_at):
                return
            content, time = encode_jpeg(shot.picture.native, 92), start + timedelta(seconds=shot.played_s)
            self._feed.store(content, name=name, captured_at=time, arrived_at=arrived_at)
        if not shot:
            raise _unreadable(name)

    def _has_pictures_of_another_size(self, name: str, picture: Picture, now: datetime) -> bool:
        """Many cameras add a clip when something moves. Each change of size would wipe the view's memory."""
        latest = self._pictures[mark_of(name, picture)]
        return sum(now - at < SILENT_AFTER and width != picture.width for at, width in latest) == STEADY_PICTURES


def _unreadable(name: str) -> SourceError:
    return SourceError(_("The video %(name)s is cut short, or cannot be decoded.") % {"name": Path(name).name})
