"""Tells open consoles what has changed. They also refetch by themselves, so a lost message only delays."""

import asyncio
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction

from plumewatch.core.queue import through_broker

GROUP = "console"


def publish(event: dict[str, Any], site_id: int | None = None) -> None:
    """Once the transaction commits. A person who is limited to some sites hears only of those."""

    message = {"type": "forward", "event": event, "site": site_id}

    def send() -> None:
        through_broker(lambda: async_to_sync(get_channel_layer().group_send)(GROUP, message))

    transaction.on_commit(send, robust=True)


class InProcessChannelLayer(InMemoryChannelLayer):  # type: ignore[misc]
    """The stock layer is not thread-safe, so other threads hand their messages to the server's loop."""

    _loop: asyncio.AbstractEventLoop | None = None

    def __init__(self) -> None:
        # By default a membership ends after a day, which would silence a wall screen.
        super().__init__(group_expiry=10**9, expiry=10**9, capacity=1000)

    async def group_add(self, group: str, channel: str) -> None:
        self._loop = asyncio.get_running_loop()
        await super().group_add(group, channel)

    async def group_discard(self, group: str, channel: str) -> None:
        await super().group_discard(group, channel)
        self.channels.pop(channel, None)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        if self._loop and self._loop.is_running():
            asyncio.run_coroutine_threadsafe(super().group_send(group, message), self._loop)
