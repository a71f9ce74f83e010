"""`plumewatch up`, and its parts for a cluster: `web`, `worker`, `scheduler` and `sources`."""

import logging
import os
import signal
import socket
import threading
from contextlib import suppress
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import Host, Port
from plumewatch.core.errors import InputError

logger = logging.getLogger(__name__)

FIRST_LINK = "the link that `plumewatch user link admin` prints."
"""Structured logs are shipped elsewhere, so they hold no link."""


def up(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run everything on this machine. Data lives in PLUMEWATCH_DATA, or your user data folder."""
    from plumewatch.cli.http_server import listen, serve
    from plumewatch.platform.startup import start_django

    start_django()
    from plumewatch.workers.running import everything

    with listen(host, port) as listener, everything(host):
        _greet(listener)
        serve(listener)


def web(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    processes: Annotated[int, typer.Option(min=1, max=64, help="Each uses one core at most.")] = 1,
) -> None:
    """Run the pages and the API alone. Needs DATABASE_URL, REDIS_URL and a worker."""
    from plumewatch.cli.http_server import listen, serve_cluster

    os.environ["PLUMEWATCH_DATABASE_POOL"] = "true"
    _start_in_cluster()
    with listen(host, port) as listener:
        _greet(listener)
        serve_cluster(listener, processes)


def worker(
    threads: Annotated[
        int | None, typer.Option(min=1, max=256, help="Views to work on at once; by default one per core, up to 8.")
    ] = None,
    queues: Annotated[
        list[str] | None, typer.Option("--queue", help="detection, data or training. Repeatable; by default all.")
    ] = None,
) -> None:
    """Run detection and jobs for a cluster. Needs the web process's settings."""
    _start_in_cluster()
    from plumewatch.apps.membership.models import Kind
    from plumewatch.core.allocator import keep_freed_memory
    from plumewatch.core.queue import CHORES
    from plumewatch.workers.running import WORKER_QUEUES, running

    if unknown := set(queues or ()) - set(WORKER_QUEUES):
        raise InputError(f"'{unknown.pop()}' is none of {', '.join(WORKER_QUEUES)}.")
    keep_freed_memory()
    with running(Kind.WORKER, [*(queues or WORKER_QUEUES), CHORES], threads=threads):
        wait(f"Worker ready for {', '.join(queues or WORKER_QUEUES)}")


def sources(
    kinds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KIND]...", help="snapshot, stream, onvif, ftp or folder; by default all."),
    ] = None,
    host: Annotated[str, typer.Option(help="The address that the FTP server listens on.")] = "127.0.0.1",
) -> None:
    """Fetch and receive the cameras' pictures for a cluster. Needs what a worker needs."""
    _start_in_cluster()
    from plumewatch.apps.membership.models import Kind
    from plumewatch.workers.running import running
    from plumewatch.workers.sources.supervisor import RUNNERS

    if unknown := set(kinds or ()) - set(RUNNERS):
        raise InputError(f"'{unknown.pop()}' is none of {', '.join(RUNNERS)}.")
    with running(Kind.SOURCES, kinds or list(RUNNERS), host=host):
        wait(f"Running the sources: {', '.join(kinds or RUNNERS)}")


def scheduler() -> None:
    """Run a cluster's health checks, retention, messages and heartbeat. Workers do these too."""
    _start_in_cluster()
    from plumewatch.apps.membership.models import Kind
    from plumewatch.core.queue import CHORES
    from plumewatch.workers.running import running

    with running(Kind.SCHEDULER, [CHORES]):
        wait("Scheduler ready")


def _start_in_cluster() -> None:
    from plumewatch.platform.startup import start_django

    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not {name, f"{name}_FILE"} & set(os.environ)]:
        raise InputError(f"Set {' and '.join(missing)}, or run everything on this machine with `plumewatch up`.")
    start_django()


def wait(news: str) -> None:
    """Until Ctrl+C or SIGTERM."""
    logger.info(news)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


def _greet(listener: socket.socket) -> None:
    from django.conf import settings

    from plumewatch.apps.accounts.services import first_admin, login_link
    from plumewatch.cli.http_server import address_of
    from plumewatch.core.data_folder import ADDRESS_FILE

    address = address_of(listener)
    (settings.DATA_FOLDER / ADDRESS_FILE).write_text(address, encoding="utf-8")
    say = logger.info if settings.LOG_FORMAT == "json" else output.say
    say(f"Plumewatch is at {settings.PUBLIC_URL or address}/, with its data in {settings.DATA_FOLDER}")
    if admin := first_admin():
        how = f"this link:\n\n  {login_link(admin, address)}\n" if say is output.say else FIRST_LINK
        say(f"No admin has a password yet. Sign in once with {how}")
