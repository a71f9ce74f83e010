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
    transaction.on_commit(lambda: through_broker(lambda: send_to_group(GROUP, message)), robust=True)


def send_to_group(group: str, message: dict[str, Any]) -> None:
    """A layer that never waits has `send_at_once`, which spares a thread and an event loop for each message."""
    layer = get_channel_layer()
    # Redis's layer raises when asked for an unknown attribute outside an event loop, so ask its class.
    send = layer.send_at_once if hasattr(type(layer), "send_at_once") else async_to_sync(layer.group_send)
    send(group, message)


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

    def send_at_once(self, group: str, message: dict[str, Any]) -> None:
        if self._loop and self._loop.is_running() and self.groups.get(group):
            asyncio.run_coroutine_threadsafe(super().group_send(group, message), self._loop)
