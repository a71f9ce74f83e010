"""Pages, the API and the live socket, as one ASGI application."""

import gc
import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "plumewatch.platform.settings")
pages = get_asgi_application()

from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402

from plumewatch.apps.console.consumers import LiveConsumer, PageConsumer  # noqa: E402
from plumewatch.platform.body_limit import limit_body  # noqa: E402
from plumewatch.platform.readers import ReadHandler, asks_for_frames, asks_for_parts  # noqa: E402
from plumewatch.platform.uploads import UploadHandler, is_upload  # noqa: E402

# Each on its own threads, so that slow storage holds up no news of an alarm.
handlers = {is_upload: UploadHandler(), asks_for_frames: ReadHandler("frames"), asks_for_parts: ReadHandler("parts")}


async def http(scope: Any, receive: Any, send: Any) -> None:
    await next((handler for takes, handler in handlers.items() if takes(scope)), pages)(scope, receive, send)


class NoSuchSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


sockets = URLRouter(
    [
        path("api/v1/live/", LiveConsumer.as_asgi()),
        path("changes/", PageConsumer.as_asgi()),
        re_path("", NoSuchSocket.as_asgi()),
    ]
)
application = ProtocolTypeRouter({"http": limit_body(http), "websocket": sockets})
# What has been loaded stays for good, so the collector need not walk it again and again.
gc.freeze()
