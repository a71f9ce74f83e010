"""The WebSockets, each with a heartbeat so that a client can tell silence from a dead link."""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db import Error as DatabaseError

from plumewatch.apps.accounts.headers import scope_from_headers
from plumewatch.apps.console.changes import HEARTBEAT_S, Topic, watcher
from plumewatch.core.scope import Scope
from plumewatch.web.events import GROUP

TRUSTED_FOR_S, PAGE_TRUSTED_FOR_S, SEND_WITHIN_S = 0.5, 60, 1
HEARTBEAT = {"type": "heartbeat"}
SIGNED_OUT, SERVER_FAULT = 4401, 4500


class SignedInConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    trusted_for_s: float = TRUSTED_FOR_S
    _scope: Scope | None = None
    _checked_at = -math.inf

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Clients act through the REST API."""

    async def _scope_or_close(self) -> Scope | None:
        was_open = self._scope is not None
        try:
            scope, code = was_open and await self._current_scope(), SIGNED_OUT
        except DatabaseError:
            scope, code = None, SERVER_FAULT
        if was_open and not scope:
            self._scope = None
            await self.close(code)
        return scope or None

    async def _current_scope(self) -> Scope | None:
        """None once the user is disabled or signed out, or the token revoked."""
        if time.monotonic() - self._checked_at > self.trusted_for_s:
            self._scope = await database_sync_to_async(scope_from_headers)(self.scope["headers"])
            self._checked_at = time.monotonic()
        return self._scope


class LiveConsumer(SignedInConsumer):
    """Pushes alarms and other events to programs."""

    _heartbeat: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        if not await self._current_scope():
            await self.close()
            return
        await self.channel_layer.group_add(GROUP, self.channel_name)
        await self.accept()
        self._heartbeat = asyncio.create_task(self._beat())

    async def disconnect(self, code: int) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
            await self.channel_layer.group_discard(GROUP, self.channel_name)

    async def forward(self, message: dict[str, Any]) -> None:
        """News that names no site may be of any, so someone who is limited is only prompted to look again."""
        if scope := await self._scope_or_close():
            if scope.covers(message["site"]):
                await self.send_json(message["event"])
            elif message["site"] is None:
                await self.send_json(HEARTBEAT)

    async def _beat(self) -> None:
        # Sending fails when the client has gone.
        with suppress(OSError, RuntimeError):
            while await self._scope_or_close():
                await self.send_json(HEARTBEAT)
                await asyncio.sleep(HEARTBEAT_S)


class PageConsumer(SignedInConsumer):
    """Tells an open page only which topics have changed. What it then fetches is checked like any request."""

    trusted_for_s = PAGE_TRUSTED_FOR_S
    # The watcher listens for all pages.
    channel_layer_alias = None

    async def connect(self) -> None:
        if not await self._current_scope():
            await self.close()
            return
        await self.accept()
        watcher.add(self)
        await self.tell({"type": "heartbeat", "changed": list(Topic), "now": time.time()})

    async def disconnect(self, code: int) -> None:
        watcher.remove(self)

    async def tell(self, message: dict[str, Any]) -> None:
        # Sending fails when the client has gone, and waits while it does not read.
        with suppress(OSError, RuntimeError):
            if await self._scope_or_close():
                await asyncio.wait_for(self.send_json(message), SEND_WITHIN_S)

    async def give_up(self) -> None:
        with suppress(OSError, RuntimeError):
            await asyncio.wait_for(self.close(SERVER_FAULT), SEND_WITHIN_S)
