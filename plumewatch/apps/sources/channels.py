"""Gives each sensor of a camera its own view, where all send their files to one FTP account or folder.

Names also vary with a counter or with what set off the upload, and splitting one sensor's pictures by those would
hide a fire as surely as mixing two. So only a known mark in the name counts, or two sizes that take turns.
"""

import re
import time
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from django.db import transaction

from plumewatch.apps.cameras.models import SILENT_AFTER, Camera
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.sources.models import Connection
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.recordings.capture_time import find_stamp

MOST_CHANNELS = 8
TURNS = 3
"""Changes of size, there and back and there again, that no admin who tries out a setting is likely to make."""
THERMAL_SIZES = {(160, 120), (256, 192), (320, 256), (336, 256), (384, 288), (400, 300), (640, 512)}
_THERMAL = re.compile(r"(?<![a-z\d])(?:ir|tir|lwir)(?![a-z])|therm(?:al|o|ique|(?![a-z]))", re.IGNORECASE)
_NUMBERS = (
    re.compile(r"(?<![a-z\d])(?:ch|chn|channel|sensor|lens)[-_ ]?0*(\d\d?)(?!\d)", re.IGNORECASE),
    # Hikvision and Reolink, and Dahua.
    re.compile(r"_(0\d)_(?:19|20)\d{12}"),
    re.compile(r"\d{4}-\d\d-\d\d/(?:pic_|video_)?0(\d\d)/"),
)
_CAMERA_NUMBER = re.compile(r"(?<![a-z])cam(?:era)?[-_ ]?0*(\d)(?!\d)", re.IGNORECASE)


@dataclass
class Channel:
    is_thermal: bool
    number: int | None
    size: list[int]
    since_s: float
    preset: str = ""
    """Empty for the main one, which has the camera's own direction and field of view."""
    size_before: list[int] | None = None
    resized_s: float = 0
    turns: int = 0

    @property
    def mark(self) -> tuple[bool, int | None]:
        return self.is_thermal, self.number

    @property
    def rank(self) -> tuple[bool, int, int]:
        return self.is_thermal, -self.size[0] * self.size[1], self.number or 0


def mark_of(name: str, picture: Picture) -> tuple[bool, int | None]:
    """Whether it is thermal, and its channel's number."""
    # Without a time in the name, cam1 and cam2 may be a counter.
    before = f"{name.rpartition('/')[0]}/{stamp.before if (stamp := find_stamp(name)) else ''}"
    numbers = [*(pattern.search(name) for pattern in _NUMBERS), _CAMERA_NUMBER.search(before)]
    is_thermal = picture.is_thermal or (picture.width, picture.height) in THERMAL_SIZES or bool(_THERMAL.search(name))
    return is_thermal, next((int(found[1]) for found in numbers if found), None)


def preset_for(connection: Connection, camera: Camera, name: str, content: bytes) -> str:
    if camera.patrols_itself:
        return ""
    picture = Picture.from_bytes(content)
    seen = Channel(*mark_of(name, picture), [picture.width, picture.height], time.time())
    channels = [Channel(**one) for one in connection.channels]
    if known := next((one for one in channels if (one.mark, one.size) == (seen.mark, seen.size)), None):
        return known.preset
    picture.check_whole()
    with transaction.atomic():
        preset = _place(camera, channels, seen).preset
        Connection.objects.filter(pk=connection.pk).update(channels=(kept := [asdict(one) for one in channels]))
    connection.channels = kept
    return preset


def _place(camera: Camera, channels: list[Channel], seen: Channel) -> Channel:
    lately_s = seen.since_s - SILENT_AFTER.total_seconds()
    if alike := [one for one in channels if one.mark == seen.mark]:
        own = min(alike, key=lambda one: abs(one.rank[1] - seen.rank[1]))
        own.turns = own.turns + 1 if seen.size == own.size_before and own.resized_s > lately_s else 1
        if own.turns < TURNS or len(channels) >= MOST_CHANNELS:
            own.size, own.size_before, own.resized_s = seen.size, own.size, seen.since_s
            return own
        # The view has had both, and the larger keeps it.
        smaller = replace(max(own, seen, key=lambda one: one.rank), size_before=None)
        own.size, own.size_before = min(own, seen, key=lambda one: one.rank).size, None
        _add(camera, channels, smaller)
        return own if own.size == seen.size else smaller
    is_heard = camera.views.filter(preset="", heard_at__gt=datetime.fromtimestamp(lately_s, UTC)).exists()
    if not channels or (len(channels) == 1 and not is_heard):
        # The first, or the same camera under other names.
        channels[:] = [seen]
        return seen
    main = next(one for one in channels if not one.preset)
    if len(channels) >= MOST_CHANNELS:
        return main
    if seen.rank < main.rank and main.since_s > lately_s:
        # The lesser sensor's file merely came first. It takes its view along, unless that is older.
        channels[channels.index(main)] = seen
        began = datetime.fromtimestamp(main.since_s, UTC)
        _add(camera, channels, main, takes_view=not camera.views.filter(frames__received_at__lt=began).exists())
    else:
        _add(camera, channels, seen)
    return seen


def _add(camera: Camera, channels: list[Channel], new: Channel, *, takes_view: bool = False) -> None:
    is_numbered = new.number is not None and all(one.number != new.number for one in channels)
    name = "thermal" if new.is_thermal else f"channel {new.number}" if is_numbered else "{}x{}".format(*new.size)
    taken = {one.preset for one in channels}
    new.preset = name if name not in taken else f"{name} ({len(channels) + 1})"
    if takes_view and not camera.views.filter(preset=new.preset).exists():
        camera.views.filter(preset="").update(preset=new.preset)
    view = view_of(camera, new.preset)
    # Sensors of one kind in one housing look different ways, and a wrong bearing is worse than none.
    if all((one.is_thermal, one.size) != (new.is_thermal, new.size) for one in channels if not one.preset):
        camera.views.filter(pk=view.pk, azimuth=None).update(azimuth=camera.azimuth)
    channels.append(new)
