"""The HTTP server under `up`, `web` and `demo`."""

import ipaddress
import signal
import socket
from contextlib import suppress
from typing import Any

import uvicorn

from plumewatch.core.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything is printed, so that a printed address already takes connections."""
    try:
        family = socket.getaddrinfo(host, port)[0][0] if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from error
    # Inherited by each connection. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    ip = ipaddress.ip_address(host)
    return f"http://{'localhost' if ip.is_unspecified else f'[{ip}]' if ip.version == 6 else ip}:{port}"


def serve(listener: socket.socket) -> None:
    """Until Ctrl+C or SIGTERM."""
    _run(listener, "plumewatch.platform.asgi:application", lifespan="off")


def serve_cluster(listener: socket.socket, processes: int) -> None:
    # A busy process may be slow to answer its parent, which must not take that for death.
    options = {"lifespan": "on", "workers": processes, "timeout_worker_healthcheck": 60}
    _run(listener, "plumewatch.workers.asgi:application", **options)


def _run(listener: socket.socket, application: str, **options: Any) -> None:
    options |= {"log_config": None, "timeout_keep_alive": 75, "timeout_graceful_shutdown": 5, "ws_max_size": 4096}
    # It would record login links.
    options["access_log"] = False
    # uvicorn raises the signal again when it has stopped; as an exception, it lets callers clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if options.get("workers", 1) == 1:
            uvicorn.Server(uvicorn.Config(application, **options)).run([listener])
        else:
            # Given the open socket, uvicorn would take it for a Unix one, and lose the clients' addresses.
            host, port = listener.getsockname()[:2]
            listener.close()
            uvicorn.run(application, host=host, port=port, **options)
