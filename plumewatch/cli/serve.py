"""`plumewatch up`, and its parts for a cluster: `web`, `worker` and `sources`."""

import os
import signal
import socket
import threading
from contextlib import suppress
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import Host, Port
from plumewatch.vision.errors import InputError


def up(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run everything in one process. Data lives in PLUMEWATCH_DATA, or your user data folder."""
    from plumewatch.cli.server import listen, serve
    from plumewatch.platform.startup import start_django

    start_django()
    from plumewatch.workers.running import camera_sources, embedded_workers

    with listen(host, port) as listener, embedded_workers(), camera_sources(host):
        _greet(listener)
        serve(listener)


def web(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run the pages and the API alone. Needs DATABASE_URL, REDIS_URL and a worker."""
    from plumewatch.cli.server import listen, serve
    from plumewatch.platform.startup import start_django

    _need_cluster()
    os.environ["PLUMEWATCH_DATABASE_POOL"] = "true"
    start_django()
    with listen(host, port) as listener:
        _greet(listener)
        serve(listener)


def worker(
    threads: Annotated[
        int | None, typer.Option(min=1, help="Views to work on at once; by default one per core.")
    ] = None,
    queues: Annotated[
        list[str] | None, typer.Option("--queue", help="detection, data or training. Repeatable; by default all.")
    ] = None,
) -> None:
    """Run detection and jobs for a cluster. Needs DATABASE_URL, REDIS_URL and the web process's data folder."""
    from plumewatch.platform.startup import start_django

    _need_cluster()
    start_django()
    from plumewatch.workers.running import QUEUES, run_celery_worker

    if unknown := set(queues or ()) - set(QUEUES):
        raise InputError(f"'{unknown.pop()}' is none of {', '.join(QUEUES)}.")
    run_celery_worker(threads, queues or list(QUEUES))


def sources(
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND]...", help="snapshot, stream, onvif, ftp or folder; by default all."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address that the FTP server listens on.")] = "127.0.0.1",
) -> None:
    """Fetch and receive the cameras' pictures for a cluster. Needs what a worker needs."""
    from plumewatch.platform.startup import start_django

    _need_cluster()
    start_django()
    from plumewatch.workers.running import camera_sources
    from plumewatch.workers.sources.supervisor import RUNNERS

    if unknown := set(kinds or ()) - set(RUNNERS):
        raise InputError(f"'{unknown.pop()}' is none of {', '.join(RUNNERS)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with camera_sources(host, kinds), suppress(KeyboardInterrupt):
        output.say(f"Running the sources: {', '.join(kinds or RUNNERS)}.")
        threading.Event().wait()


def _need_cluster() -> None:
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not os.environ.get(name)]:
        raise InputError(f"Set {' and '.join(missing)}, or run everything in one process with `plumewatch up`.")


def _greet(listener: socket.socket) -> None:
    from django.conf import settings

    from plumewatch.apps.accounts.services import first_admin, login_link
    from plumewatch.cli.server import address_of

    address = address_of(listener)
    output.say(f"Plumewatch is at {settings.PUBLIC_URL or address}/, with its data in {settings.DATA_FOLDER}")
    if admin := first_admin():
        output.say(f"No admin has a password yet. Sign in once with this link:\n\n  {login_link(admin, address)}\n")
