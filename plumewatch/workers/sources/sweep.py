"""Follows an ONVIF camera that turns by itself. The head is never given an order."""

import math
import time
from contextlib import closing

from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.onvif import Head
from plumewatch.apps.sources.pan import Pan, pan_at
from plumewatch.vision.geometry.earth import turn
from plumewatch.workers.sources.feed import CameraFeed, wall_time
from plumewatch.workers.sources.patrol import USUAL_FOV
from plumewatch.workers.sources.schedule import interval_now, night_interval_now

STATUS_EVERY_S = 0.5
STEP = 0.4
"""Of the field of view, between two pictures, so that they overlap by about half."""
STILL_DEGREES, NEW_STOP_DEGREES = 0.1, 2.0
BLIND_INTERVAL_S = 3.0
"""For a head that does not say where it points. At a turn a minute its pictures still overlap."""


def follow_sweep(feed: CameraFeed) -> None:
    """Pictures go by the head's travel. On a timer they could fall on the same two headings at every turn."""
    connection = feed.connection
    with closing(CameraClient(connection, feed.count)) as http:
        head = Head(connection, http)
        earlier: Pan | None = None
        pictured, pictured_at = None, -math.inf
        turn_began, travelled = time.monotonic(), 0.0
        while not feed.stopped.is_set():
            now = head.pan()
            moved = _between(pictured, now)
            has_stopped = earlier is not None and _between(earlier, now) < STILL_DEGREES and moved >= NEW_STOP_DEGREES
            interval_s = interval_now(connection) if now else min(connection.interval_s, BLIND_INTERVAL_S)
            is_due = time.monotonic() - pictured_at >= interval_s
            if is_due or has_stopped or moved >= STEP * (connection.camera.fov or USUAL_FOV):
                pictured_at, travelled = time.monotonic(), travelled + moved
                pictured = _take(feed, head, earlier, now)
            if travelled >= 360:
                if feed.stopped.wait(turn_began + (night_interval_now(connection) or 0) - time.monotonic()):
                    return
                turn_began, travelled = time.monotonic(), 0
            earlier = now
            feed.stopped.wait(STATUS_EVERY_S)


def _between(one: Pan | None, other: Pan | None) -> float:
    return abs(turn(one.degrees, other.degrees)) if one and other else 0


def _take(feed: CameraFeed, head: Head, earlier: Pan | None, before: Pan | None) -> Pan | None:
    content, at = head.picture(), head.pictured_at
    own = Pan(pan_at(at, earlier, before, head.pan()), at) if before else None
    # Without the direction of the head's zero, a pan would give wrong bearings.
    azimuth = feed.connection.camera.azimuth
    pan = (own.degrees + azimuth) % 360 if own and azimuth is not None else None
    feed.store(content, pan=pan, is_live=True, arrived_at=wall_time(at))
    return own
