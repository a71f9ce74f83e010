"""Pages, the API and the live socket, as one ASGI application."""

import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application
from django.urls import path, re_path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "plumewatch.platform.settings")
pages = get_asgi_application()

from channels.generic.websocket import AsyncWebsocketConsumer  # noqa: E402

from plumewatch.apps.alarms.live import LiveConsumer  # noqa: E402
from plumewatch.platform.body_limit import limit_body  # noqa: E402


class NoSuchSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


sockets = URLRouter([path("api/v1/live/", LiveConsumer.as_asgi()), re_path("", NoSuchSocket.as_asgi())])
application = ProtocolTypeRouter({"http": limit_body(pages), "websocket": sockets})  # type: ignore[arg-type]
