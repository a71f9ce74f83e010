"""The `plumewatch` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from plumewatch.cli.commands import (
    accounts,
    cameras,
    cross_validate,
    datasets,
    demo,
    edge,
    evaluate,
    maintenance,
    models,
    retention,
    scan,
    serve,
    terrain,
    train,
)
from plumewatch.cli.output import complain
from plumewatch.core.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
PANELS: dict[str, list[Callable[..., None]]] = {
    "Try it": [demo.demo, scan.scan],
    "Run it": [serve.up, serve.web, serve.worker, serve.scheduler, serve.sources, edge.edge],
    "Look after it": [maintenance.doctor, maintenance.backup, maintenance.restore, retention.retention],
    "Models": [evaluate.evaluate, train.train, cross_validate.cross_validate, train.experiments],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
for group in (cameras.cameras, terrain.terrain, accounts.user, accounts.token):
    app.add_typer(group, rich_help_panel="Set it up")
for group in (datasets.datasets, models.models):
    app.add_typer(group, rich_help_panel="Models")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("plumewatch"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find wildfire smoke in tower-camera images."""


def main() -> None:
    try:
        app(prog_name="plumewatch")
    except InputError as error:
        complain(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        complain(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
