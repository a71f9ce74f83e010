"""A cluster's web process: the ASGI application, with a heartbeat for as long as it runs."""

from contextlib import ExitStack

from asgiref.sync import sync_to_async

from plumewatch.platform import asgi

# isort: split
from plumewatch.apps.membership.models import PAGES, Kind
from plumewatch.platform.body_limit import Message, Receive, Send
from plumewatch.workers.running import running


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] != "lifespan":
        await asgi.application(scope, receive, send)
        return
    process = ExitStack()
    await receive()
    await sync_to_async(process.enter_context)(running(Kind.WEB, [PAGES]))
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await sync_to_async(process.close)()
    await send({"type": "lifespan.shutdown.complete"})
