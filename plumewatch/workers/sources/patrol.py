"""Drives an ONVIF camera round its presets, and gives way to an operator."""

import math
import time
from contextlib import closing
from itertools import cycle
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.cameras.models import STEERED
from plumewatch.apps.cameras.presets import plain_preset
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.sources.errors import LoginError, SourceError
from plumewatch.apps.sources.http import CameraClient
from plumewatch.apps.sources.onvif import Head
from plumewatch.core.errors import InputError
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.workers.sources.feed import CameraFeed, with_database
from plumewatch.workers.sources.schedule import night_interval_now

FRAME_EVERY_S = 1.0
MOST_UNLISTED_PRESETS = 16
USUAL_FOV = 60.0


def patrol(feed: CameraFeed) -> None:
    with closing(CameraClient(feed.connection, feed.count)) as http:
        _Patrol(feed, Head(feed.connection, http)).run()


def choose_presets(offered: dict[str, str], listed: str) -> list[str]:
    """Tokens, from a list of tokens or names."""
    if not listed:
        # Cameras with many use some as commands, such as "reboot" and "wiper", which a patrol must never call.
        if not 0 < len(offered) <= MOST_UNLISTED_PRESETS:
            raise SourceError(_("The camera has %(count)s presets. List those to visit.") % {"count": len(offered)})
        return list(offered)
    tokens = {name.lower(): token for token, name in offered.items()} | {
        plain_preset(token).lower(): token for token in offered
    }
    words = listed.split(", ")
    if unknown := [word for word in words if plain_preset(word).lower() not in tokens]:
        raise SourceError(_("The camera has no preset '%(name)s'.") % {"name": unknown[0]})
    return [tokens[plain_preset(word).lower()] for word in words]


class _Patrol:
    def __init__(self, feed: CameraFeed, head: Head) -> None:
        self._feed, self._head, self._connection = feed, head, feed.connection
        self._presets = choose_presets(head.presets(), self._connection.presets)
        self._aspect = 16 / 9

    def run(self) -> None:
        with_database(self._watch_these_presets)
        failures, round_began = 0, -math.inf
        for index, preset in cycle(enumerate(self._presets)):
            if not index:
                self._rest(round_began)
                round_began = time.monotonic()
            if self._feed.stopped.is_set():
                return
            try:
                self._be_steered()
                self._visit(preset)
                failures = 0
            except InputError as error:
                # One bad preset must not keep the head from the others. A whole bad round connects anew.
                if isinstance(error, LoginError) or (failures := failures + 1) >= len(self._presets):
                    raise
                self._feed.report(str(error))
                self._feed.stopped.wait(FRAME_EVERY_S)

    def _rest(self, round_began: float) -> None:
        """By night a round begins only every `night_interval_s`. An operator is not kept waiting."""
        until = round_began + (night_interval_now(self._connection) or 0)
        while time.monotonic() < until and not self._is_steered and not self._feed.stopped.wait(FRAME_EVERY_S / 4):
            pass

    def _watch_these_presets(self) -> None:
        """So that one which never gives a picture shows as offline, and one that was dropped does not."""
        camera = self._connection.camera
        own = [view_of(camera, preset).pk for preset in self._presets]
        camera.views.exclude(pk__in=own).update(is_watched=False)

    @property
    def _is_steered(self) -> bool:
        until = self._connection.steered_until
        return bool(until and until > timezone.now()) and not self._feed.stopped.is_set()

    def _visit(self, preset: str) -> None:
        self._head.go_to(preset)
        self._settle()
        for _frame in range(round(self._connection.series_frames)):
            if self._is_steered or self._feed.stopped.is_set():
                return
            self._take(preset)

    def _be_steered(self) -> None:
        while self._is_steered:
            if (order := self._connection.order) and order["id"] != self._feed.obeyed:
                self._feed.obeyed = order["id"]
                self._obey(order)
            self._take(STEERED)

    def _obey(self, order: dict[str, Any]) -> None:
        if preset := next((one for one in self._presets if plain_preset(one) == order.get("preset")), None):
            self._head.go_to(preset)
            self._settle()
        if order["x"] is not None and order["y"] is not None:
            self._head.turn(
                2 * order["x"] - 1, 1 - 2 * order["y"], self._connection.camera.fov or USUAL_FOV, self._aspect
            )
            self._head.wait_until_still(self._feed.stopped)
        if order["zoom"]:
            self._head.zoom(order["zoom"])

    def _settle(self) -> None:
        """The wait comes last as well as first, since the lens focuses only once the head is still."""
        self._feed.stopped.wait(self._connection.settle_s / 2)
        self._head.wait_until_still(self._feed.stopped)
        self._feed.stopped.wait(self._connection.settle_s / 2)

    def _take(self, preset: str) -> None:
        started, content = time.monotonic(), self._head.picture()
        picture = Picture.from_bytes(content)
        self._aspect = picture.width / picture.height
        self._feed.store(content, preset=preset, is_live=True)
        self._feed.stopped.wait(started + FRAME_EVERY_S - time.monotonic())
