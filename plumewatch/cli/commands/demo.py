"""`plumewatch demo`: a whole throwaway installation with cameras already sending."""

import os
import tempfile
import threading
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.archives import Archive, Interval, Pattern
from plumewatch.cli.options import Host, Model, Zone
from plumewatch.core.errors import InputError

USUAL_PORT = 8000
OF_AN_INSTALLATION = ("PLUMEWATCH_", "DATABASE_URL", "REDIS_URL")
HARMLESS = ("PLUMEWATCH_RUNTIME", "PLUMEWATCH_TILE", "PLUMEWATCH_LOG_LEVEL", "PLUMEWATCH_FTP", "PLUMEWATCH_RESERVE")


def demo(
    folder: Annotated[Path | None, typer.Argument(help="Replay this footage instead of simulating cameras.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8000, or any free port.")] = None,
    host: Host = "127.0.0.1",
    model: Model = "default",
    timezone: Zone = "",
    pattern: Pattern = "",
    interval: Interval = None,
) -> None:
    """Watch a fire being found. Nothing is kept, and your own installation is not touched."""
    from plumewatch.cli.http_server import address_of, listen, serve
    from plumewatch.platform.startup import start_django

    sources = Archive([folder], zone=timezone, interval_s=interval, pattern=pattern).sources() if folder else None
    try:
        listener = listen(host, USUAL_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        listener = listen(host, 0)

    with listener, tempfile.TemporaryDirectory(prefix="plumewatch-demo-", ignore_cleanup_errors=True) as data:
        for name in [
            name for name in os.environ if name.startswith(OF_AN_INSTALLATION) and not name.startswith(HARMLESS)
        ]:
            del os.environ[name]
        os.environ.update(PLUMEWATCH_DATA=data, PLUMEWATCH_MODEL=model, PLUMEWATCH_DETECTION_PROCESSES="1")
        start_django()
        from plumewatch.apps.accounts.services import create_user, login_link
        from plumewatch.workers import demo_feeds
        from plumewatch.workers.running import everything

        feed = (
            demo_feeds.replayed_feed(sources, folder.resolve()) if sources and folder else demo_feeds.simulated_feed()
        )
        link = login_link(create_user(name="demo", role="admin"), address_of(listener), single_use=False)
        stopped = threading.Event()
        cameras = threading.Thread(target=feed, args=[stopped], name="cameras")
        with everything(host):
            if sources:
                output.say(f"Replaying {output.counted(len(sources), 'recorded view')}, faster than real time.")
            else:
                output.say("Simulated cameras are sending. A fire is about to start in view of two masts.")
            output.say(f"Open the console:\n\n  {link}\n\nPress Ctrl+C to stop.")
            cameras.start()
            try:
                serve(listener)
            finally:
                stopped.set()
                cameras.join()
