"""Tells the open pages of this process which topics have changed, so that they fetch only those.

It reads that from the database, once for all of them. An event only makes it look sooner, so a lost one delays a page
by a heartbeat at most.
"""

import asyncio
import logging
import math
import secrets
import time
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from typing import Any, Protocol

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.contrib.sessions.models import Session
from django.db import Error as DatabaseError
from django.db.models import Max

from plumewatch.apps.audit.models import Entry
from plumewatch.apps.edge.models import EdgeCamera
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.health.models import Notice
from plumewatch.apps.operations.status import alarm_counts, current_status
from plumewatch.web.events import GROUP

logger = logging.getLogger(__name__)

HEARTBEAT_S, EVERYTHING_EVERY_S = 5, 60
SHORTEST_PAUSE_S, LONGEST_PAUSE_S, CALM_AFTER_S = 0.05, 2, 0.5
PICTURES_S_PER_PAGE, PICTURES_AT_LEAST_EVERY_S = 0.6, 30


class Topic(StrEnum):
    RECORD = "record"
    """Alarms, fires, notices and whatever else is logged."""
    STATUS = "status"
    """What the banners say."""
    PICTURES = "pictures"
    CLOCK = "clock"
    """Time has passed, for pages that show something which no other topic covers."""


class Page(Protocol):
    async def tell(self, message: dict[str, Any]) -> None: ...

    async def give_up(self) -> None: ...


def _record() -> object:
    # Several ids, since transactions do not commit in their order. A session that ends leaves no entry.
    newest = [list(model.objects.order_by("-id").values_list("pk", flat=True)[:50]) for model in (Entry, Notice)]
    return newest, alarm_counts(), Session.objects.count()


def _status() -> object:
    """Figures that run on by themselves count only as they grow markedly."""
    status = current_status()
    steady = replace(
        status,
        open_alarms=0,
        new_alarms=0,
        last_rang_at=None,
        message_lag_s=0,
        lag_s=status.lag_s // 10 if status.is_stalled else 0,
        skipped_frames=status.skipped_frames.bit_length(),
    )
    return steady, list(EdgeCamera.objects.unwatched().values_list("pk", "box__fault"))


def _pictures() -> object:
    return Frame.objects.aggregate(Max("id")), pending_frames().exists()


MARKS = {Topic.RECORD: _record, Topic.STATUS: _status, Topic.PICTURES: _pictures, Topic.CLOCK: time.monotonic}
"""For each topic, a value that changes with it."""


class Pace:
    """The first news goes out at once. The longer that more keeps coming, the more of it goes together."""

    def __init__(self) -> None:
        self._began_at = self._heard_at = -math.inf

    def hear(self, now: float) -> None:
        if now - self._heard_at > CALM_AFTER_S:
            self._began_at = now
        self._heard_at = now

    def pause_s(self, now: float) -> float:
        lasted_s = 0 if now - self._heard_at > CALM_AFTER_S else now - self._began_at
        return min(max(lasted_s / 2, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)


class Watcher:
    """It runs for as long as a page is open."""

    def __init__(self) -> None:
        self._pages: set[Page] = set()
        self._tasks: list[asyncio.Task[None]] = []

    def add(self, page: Page) -> None:
        if not self._pages:
            self._woken, self._pace = asyncio.Event(), Pace()
            self._marks: dict[Topic, object] = {}
            self._looked_at = dict.fromkeys(Topic, -math.inf)
            self._tasks = [asyncio.create_task(self._watch()), asyncio.create_task(self._listen())]
        self._pages.add(page)

    def remove(self, page: Page) -> None:
        self._pages.discard(page)
        while self._tasks and not self._pages:
            self._tasks.pop().cancel()

    async def _watch(self) -> None:
        told_all_at = time.monotonic()
        while True:
            self._woken.clear()
            if time.monotonic() - told_all_at > EVERYTHING_EVERY_S:
                # For what only time changes, such as a notice that grows old.
                self._marks, self._looked_at = {}, dict.fromkeys(Topic, -math.inf)
                told_all_at = time.monotonic()
            await self._tell_pages()
            await asyncio.sleep(pause_s := self._pace.pause_s(time.monotonic()))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), HEARTBEAT_S - pause_s)

    async def _tell_pages(self) -> None:
        try:
            changed = await database_sync_to_async(self._changed)()
        except Exception as error:
            if not isinstance(error, DatabaseError):
                logger.exception("Open pages cannot be kept current.")
            await asyncio.gather(*(page.give_up() for page in self._pages), return_exceptions=True)
        else:
            # Pages that ask with the same `change` share one rendering.
            message = {"type": "heartbeat", "changed": changed, "change": secrets.token_hex(8), "now": time.time()}
            await asyncio.gather(*(page.tell(message) for page in self._pages), return_exceptions=True)

    def _changed(self) -> list[Topic]:
        marks = {topic: MARKS[topic]() for topic in Topic if self._is_due(topic)}
        changed = [topic for topic, mark in marks.items() if mark != self._marks.get(topic)]
        self._marks |= marks
        self._looked_at |= dict.fromkeys(marks, time.monotonic())
        return changed

    def _is_due(self, topic: Topic) -> bool:
        """Each page fetches new pictures for itself, so the more are open, the less often they hear of them."""
        pictures_s = min(PICTURES_S_PER_PAGE * len(self._pages), PICTURES_AT_LEAST_EVERY_S)
        beat_s = HEARTBEAT_S - 1
        every_s = {Topic.STATUS: beat_s, Topic.PICTURES: pictures_s, Topic.CLOCK: max(pictures_s, beat_s)}
        return time.monotonic() - self._looked_at[topic] >= every_s.get(topic, 0)

    async def _listen(self) -> None:
        """While the broker is away, the heartbeat alone keeps pages current."""
        while True:
            with suppress(Exception):
                await self._wake_on_events()
            await asyncio.sleep(HEARTBEAT_S)

    async def _wake_on_events(self) -> None:
        layer = get_channel_layer()
        channel = await layer.new_channel()
        try:
            await layer.group_add(GROUP, channel)
            while True:
                kind = (await layer.receive(channel))["event"]["type"]
                # An alarm is updated by each frame that shows it. What people do to it is logged too.
                if kind != "delivery" and (kind != "alarm.updated" or self._is_due(Topic.PICTURES)):
                    self._pace.hear(time.monotonic())
                    self._woken.set()
        finally:
            with suppress(Exception):
                await layer.group_discard(GROUP, channel)


watcher = Watcher()
