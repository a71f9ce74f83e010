"""`plumewatch edge`: detection at the tower."""

import ipaddress
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli.commands.serve import wait
from plumewatch.core.allocator import return_freed_memory
from plumewatch.core.errors import InputError

TOKEN = "PLUMEWATCH_EDGE_TOKEN"
SERVERS_OWN = ("DATABASE_URL", "REDIS_URL", "PLUMEWATCH_BUCKET", "PLUMEWATCH_HEARTBEAT_URL")


def edge(
    server: Annotated[str, typer.Argument(envvar="PLUMEWATCH_EDGE_SERVER", help="Such as https://smoke.example.org.")],
    cameras: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A camera list with the sources, to keep passwords here.")
    ] = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="For a server inside a VPN.")] = False,
    threads: Annotated[int, typer.Option(min=1, max=64, help="Views to search at once.")] = 1,
    host: Annotated[str, typer.Option(help="The address that the FTP server listens on.")] = "127.0.0.1",
) -> None:
    """Detect at a tower, and send a server only alarms and a few pictures. Needs PLUMEWATCH_EDGE_TOKEN."""
    _check_address(server, allow_http=allow_http)
    token = _token()
    _keep_apart()
    _spare_memory()
    from plumewatch.platform.startup import start_django

    start_django()
    from plumewatch.workers.edge.running import edge_box
    from plumewatch.workers.edge.setup import read_sources

    with edge_box(server, token, read_sources(cameras) if cameras else {}, threads=threads, host=host):
        wait(f"Edge box ready, with its data in {os.environ['PLUMEWATCH_DATA']}")


def _check_address(server: str, *, allow_http: bool) -> None:
    from plumewatch.core.addresses import check_url

    parts = check_url(server, ("http", "https"))
    is_local = parts.hostname == "localhost"
    with suppress(ValueError):
        is_local = ipaddress.ip_address(parts.hostname or "").is_loopback
    if parts.scheme == "http" and not (is_local or allow_http):
        raise InputError(
            "Over http:// the token and the cameras' passwords could be read. Use https://, or --allow-http."
        )


def _token() -> str:
    """Never an option, which anyone on the machine could read in the list of processes."""
    file = os.environ.get(f"{TOKEN}_FILE")
    token = (
        Path(file).read_text(encoding="utf-8-sig", errors="replace") if file else os.environ.get(TOKEN, "")
    ).strip()
    if not (token.startswith("pw_") and token.isascii() and token.isprintable()):
        raise InputError(f"Set {TOKEN} to what `plumewatch token create --edge CAMERA` prints on the server.")
    return token


def _keep_apart() -> None:
    """A box deletes its frames within the hour, so it must never open a server's database or storage."""
    from plumewatch.core.data_folder import data_folder

    os.environ["PLUMEWATCH_DATA"] = str(data_folder() / "edge")
    for name in SERVERS_OWN:
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)


def _spare_memory() -> None:
    """At some cost in speed."""
    os.environ.setdefault("PLUMEWATCH_RUNTIME", "onnxruntime")
    return_freed_memory()
