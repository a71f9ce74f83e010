"""The WebSocket that pushes alarms, with a heartbeat so that a client can tell silence from a dead link."""

import asyncio
import math
import time
from contextlib import suppress
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.db import Error as DatabaseError

from plumewatch.apps.accounts.headers import scope_from_headers
from plumewatch.core.scope import Scope
from plumewatch.web.events import GROUP

HEARTBEAT_S, TRUSTED_FOR_S = 5, 0.5
HEARTBEAT = {"type": "heartbeat"}
SIGNED_OUT, SERVER_FAULT = 4401, 4500


class LiveConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    _heartbeat: asyncio.Task[None] | None = None
    _scope: Scope | None = None
    _checked_at = -math.inf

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

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Clients act through the REST API."""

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
        if time.monotonic() - self._checked_at > TRUSTED_FOR_S:
            self._scope = await database_sync_to_async(scope_from_headers)(self.scope["headers"])
            self._checked_at = time.monotonic()
        return self._scope
