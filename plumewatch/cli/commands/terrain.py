"""`plumewatch terrain`."""

from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import with_database
from plumewatch.core.errors import InputError

terrain = typer.Typer(
    name="terrain", help="Add height models, with which one mast can place a fire.", no_args_is_help=True
)


@terrain.command("add")
@with_database
def add_terrain(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", exists=True, dir_okay=False)],
) -> None:
    """Copy ground heights into the data folder: GeoTIFFs of any size and projection, or SRTM tiles (.hgt)."""
    from plumewatch.apps.audit.models import Action
    from plumewatch.apps.audit.services import log_record
    from plumewatch.apps.maps import terrain as stored

    for file in files:
        try:
            added = stored.add_terrain(file, file.name)
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        log_record(Action.ADDED, added, None)
        extent = f"latitude {added.south:.2f} to {added.north:.2f}, longitude {added.west:.2f} to {added.east:.2f}"
        output.say(f"{added}: cells of {added.cell_m:.0f} m, {extent}.")
