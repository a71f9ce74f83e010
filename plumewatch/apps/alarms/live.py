"""The WebSocket that pushes alarms, with a heartbeat so that a client can tell silence from a dead link."""

import asyncio
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer

from plumewatch.apps.accounts.sockets import socket_user
from plumewatch.platform.live import GROUP

HEARTBEAT_S = 5
SIGNED_OUT, SERVER_FAULT = 4401, 4500


class LiveConsumer(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    _heartbeat: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        if not await self._is_allowed():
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
        await self.send_json(message["event"])

    async def _beat(self) -> None:
        code = SERVER_FAULT
        try:
            while await self._is_allowed():
                await self.send_json({"type": "heartbeat"})
                await asyncio.sleep(HEARTBEAT_S)
            code = SIGNED_OUT
        except Exception:
            pass  # The database is away or the client has gone; either way it must reconnect.
        await self.close(code)

    async def _is_allowed(self) -> bool:
        return bool(await database_sync_to_async(socket_user)(self.scope["headers"]))
