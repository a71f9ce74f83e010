"""`plumewatch cameras`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import with_database

cameras = typer.Typer(name="cameras", help="Add, list and archive cameras.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The camera's name.")]


@cameras.command("import")
@with_database
def import_cameras(
    file: Annotated[
        Path, typer.Argument(help="CSV or xlsx, with the columns site, camera, latitude, longitude and more.")
    ],
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would happen to each row.")] = False,
    encoding: Annotated[str, typer.Option(help="Such as cp1252 or utf-16, for a CSV that is not UTF-8.")] = "utf-8-sig",
) -> None:
    """Add or update sites and cameras from a list. It imports all rows or none, and is safe to repeat."""
    from plumewatch.apps.fleet import columns
    from plumewatch.apps.fleet.imports import import_fleet
    from plumewatch.core.tables import read_table

    columns.check_size(file.stat().st_size)
    report = import_fleet(read_table(file.read_bytes(), columns.LAYOUT, encoding), preview=preview)
    if preview:
        rows = [(row.line, row.site, row.camera, row.source, row.result) for row in report.rows]
        output.results.print(output.table(["Line", "Site", "Camera", "Source", "Would be"], rows))
    if report.ignored:
        output.warn(f"Columns that are not known, and so ignored: {', '.join(report.ignored)}.")
    report.raise_faults()
    for note in report.notes:
        output.warn(note)
    output.say("Nothing was imported yet." if preview else report.summary)


@cameras.command("export")
@with_database
def export_cameras(file: Annotated[Path, typer.Argument(help="A new .csv or .xlsx file.")]) -> None:
    """Write the camera list, without passwords, ready to be edited and imported again."""
    from plumewatch.apps.fleet.exports import fleet_rows
    from plumewatch.web.downloads import csv_download, xlsx_download

    content = (xlsx_download if file.suffix.lower() == ".xlsx" else csv_download)(file.name, fleet_rows()).content
    # Never over a file, which may be the only list that still has the passwords.
    with file.open("xb") as written:
        written.write(content)


@cameras.command()
@with_database
def archive(name: Name) -> None:
    """Switch a camera off, and keep its alarms and labels."""
    from plumewatch.apps.cameras.services import find_camera
    from plumewatch.apps.fleet.services import archive_camera

    camera = find_camera(name)
    if archive_camera(camera=camera):
        output.say(f"{camera} is archived. `plumewatch cameras unarchive` brings it back.")
    else:
        output.say(f"{camera} was archived already.")


@cameras.command()
@with_database
def unarchive(name: Name) -> None:
    """Switch an archived camera on again."""
    from plumewatch.apps.cameras.services import find_camera
    from plumewatch.apps.fleet.services import unarchive_camera

    camera = find_camera(name)
    output.say(f"{camera} is in use again." if unarchive_camera(camera=camera) else f"{camera} was not archived.")


@cameras.command("list")
@with_database
def list_cameras() -> None:
    """Every camera, with its source and its views' health."""
    from plumewatch.apps.cameras.models import Camera, View

    health = defaultdict[int, dict[str, None]](dict)
    for camera_id, state in View.objects.watched().exclude(heard_at=None).values_list("camera", "health"):
        health[camera_id][state] = None
    cameras = Camera.objects.order_by("site__name", "name")
    columns = "pk", "site__name", "name", "connection__source", "archived_at", "connection__error"
    rows = (
        (site, name, source, "archived" if archived_at else ", ".join(health[pk]) or "no picture yet", error)
        for pk, site, name, source, archived_at, error in cameras.values_list(*columns)
    )
    output.results.print(output.table(["Site", "Camera", "Source", "Health", "Last error"], rows))
