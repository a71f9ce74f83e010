"""`plumewatch datasets`."""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Literal

import typer

from plumewatch.cli import output
from plumewatch.cli.archives import Pattern
from plumewatch.cli.jobs import run_here
from plumewatch.cli.options import with_database

datasets = typer.Typer(name="datasets", help="Import labelled footage; cut and export versions.", no_args_is_help=True)
VersionName = Annotated[str, typer.Argument(help="Such as v3, latest, or the start of its hash.")]
Sites = Annotated[list[str] | None, typer.Option(metavar="SITE", help="Repeat it for each site.")]


@datasets.command("import")
@with_database
def import_dataset(
    path: Annotated[Path, typer.Argument(help="A folder, zip, tar or video, with its labels.")],
    site: Annotated[str, typer.Option(help="Where all of it was filmed. Splits are by site.")] = "",
    classes: Annotated[list[str] | None, typer.Option("--class", help="A class that is smoke. Repeatable.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Take every so many frames of a video.")] = 1,
    interval: Annotated[
        float | None, typer.Option(min=0.001, max=86_400, help="Seconds between frames that give no times.")
    ] = None,
    timezone: Annotated[str, typer.Option(help="Of capture times that name none; by default the site's.")] = "",
    pattern: Pattern = "",
    replace: Annotated[bool, typer.Option("--replace", help="Relabel pictures that are here already.")] = False,
) -> None:
    """Import pictures or video with their labels. It imports all or nothing, and is safe to repeat.

    It reads FIgLib, COCO, YOLO, Pascal VOC, CVAT, Label Studio, LabelMe, and boxes in a CSV or xlsx table.
    """
    from plumewatch.apps.datasets.services import start_import

    fields = {"site": site, "classes": classes or [], "every": every, "interval_s": interval, "timezone": timezone}
    run_here(start_import(fields | {"pattern": pattern, "replace": replace, "path": str(path.absolute())}, None))


@datasets.command()
@with_database
def cut(train: Sites = None, val: Sites = None, test: Sites = None, note: str = "") -> None:
    """Make a version of all the labels. A site that you do not name keeps its last split."""
    from plumewatch.apps.datasets.services import chosen_splits
    from plumewatch.apps.datasets.versions import cut_version

    chosen = chosen_splits({"train": train, "val": val, "test": test})
    version, is_new = cut_version(chosen=chosen, note=note[:200], user=None)
    summary = version.summary
    rows = [(site, summary.splits[site], *astuple(tally)) for site, tally in summary.by_site.items()]
    output.results.print(output.table(["Site", "Split", "Smoke frames", "Clear frames", "Negative crops"], rows))
    output.say(f"{'Cut' if is_new else 'Nothing differs from'} {version}, {version.digest[:12]}.")


@datasets.command("list")
@with_database
def list_versions() -> None:
    """Every version, with the number of its verdicts that were overturned since."""
    from plumewatch.apps.datasets.services import with_flags

    rows = [
        (one, one.digest[:12], f"{one.created_at:%Y-%m-%d}", *astuple(one.summary.whole), one.overturned, one.note)  # type: ignore[attr-defined]
        for one in with_flags().order_by("id")
    ]
    headings = ["Version", "Hash", "Cut", "Smoke frames", "Clear frames", "Negative crops", "Overturned", "Note"]
    output.results.print(output.table(headings, rows))


@datasets.command()
@with_database
def diff(old: VersionName, new: VersionName) -> None:
    """The sequences that differ between two versions."""
    from plumewatch.apps.datasets.services import find_version
    from plumewatch.vision.datasets.versions import compare

    changes = compare(find_version(old).recorded(), find_version(new).recorded())
    headings = ["Sequence", "Site", "Was in", "Is in", "Frames added", "Removed", "Relabelled"]
    output.results.print(output.table(headings, map(astuple, changes)))


@datasets.command()
@with_database
def export(
    version: VersionName,
    target: Annotated[Path, typer.Argument(help="A new folder, or a new .zip file.")],
    kind: Annotated[Literal["coco", "cvat", "yolo"], typer.Option("--format")] = "yolo",
    data_model: Annotated[str, typer.Option(help="Any but rgb gives YOLO multichannel TIFFs.")] = "rgb",
) -> None:
    """Write a version for another tool."""
    from plumewatch.apps.datasets.services import find_version, start_export

    fields = {"format": kind, "data_model": data_model, "path": str(target.absolute())}
    run_here(start_export(find_version(version), fields, None))
