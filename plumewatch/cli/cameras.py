"""`plumewatch cameras`."""

from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import with_database
from plumewatch.vision.errors import InputError

cameras = typer.Typer(name="cameras", help="Add and list cameras.", no_args_is_help=True)


@cameras.command("import")
@with_database
def import_cameras(
    file: Annotated[
        Path, typer.Argument(help="Columns: site, camera, latitude, longitude, elevation_m, azimuth, fov, timezone.")
    ],
    encoding: Annotated[str, typer.Option(help="Such as cp1252 or utf-16, if the file is not UTF-8.")] = "utf-8-sig",
) -> None:
    """Add or update sites and cameras from a CSV file. It imports all rows or none, and is safe to repeat."""
    from plumewatch.apps.cameras import importing

    if file.stat().st_size > importing.MAX_BYTES:
        raise InputError(f"{file} is too large: the limit is {importing.MAX_BYTES // 2**20} MiB.")
    try:
        text = file.read_text(encoding=encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{file} is not text in {encoding}. Save it as CSV UTF-8, or name its --encoding.") from error
    counts = importing.import_cameras(text)
    output.say(f"Cameras: {counts['added']} added, {counts['changed']} changed, {counts['unchanged']} unchanged.")


@cameras.command("list")
@with_database
def list_cameras() -> None:
    """Every camera, in the columns of an import."""
    from plumewatch.apps.cameras.models import Camera

    columns = ["site__name", "name", "site__latitude", "site__longitude", "site__elevation_m", "azimuth", "fov"]
    rows = Camera.objects.order_by("site__name", "name").values_list(*columns, "site__timezone")
    headings = ["Site", "Camera", "Latitude", "Longitude", "Elevation", "Azimuth", "FOV", "Time zone"]
    output.results.print(output.table(headings, rows))
