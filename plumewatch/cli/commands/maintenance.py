"""`plumewatch doctor`, `backup` and `restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import with_database
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.apps.operations.backups import Moved


def doctor(
    adopt_storage: Annotated[
        bool, typer.Option("--adopt-storage", help="The old storage is lost for good: go on with this one.")
    ] = False,
) -> None:
    """Name what is wrong with this installation, and how to fix it. Exits with 1 if anything is."""
    from plumewatch.platform.startup import load_settings

    load_settings()
    from plumewatch.apps.operations.diagnostics import Finding, Severity, diagnose
    from plumewatch.apps.registry.detectors import starting_detector
    from plumewatch.core.storage import cause_of, store

    if adopt_storage:
        try:
            store().mark()
        except OSError as error:
            raise InputError(f"{store()} cannot be taken up: {cause_of(error)}.") from error
    findings = diagnose()
    try:
        starting_detector()
    except InputError as error:
        findings.insert(0, Finding(Severity.BLIND, str(error), "Correct PLUMEWATCH_MODEL or PLUMEWATCH_RUNTIME."))
    for finding in findings:
        output.say(f"{'Fault' if finding.severity else 'Advice'}: {finding.what}\n  {finding.fix}")
    faults = sum(finding.severity > Severity.ADVICE for finding in findings)
    output.say(f"{output.counted(faults, 'fault')}." if faults else "No faults.")
    raise typer.Exit(bool(faults))


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty one.")],
    held_only: Annotated[
        bool, typer.Option("--held-only", help="Leave out the frames that no alarm, sequence or dataset holds.")
    ] = False,
) -> None:
    """Copy the database, frames, terrain, datasets, models and secret key to a folder, while Plumewatch runs."""
    from plumewatch.platform.startup import start_django

    start_django(must_exist=True)
    from plumewatch.apps.operations.backups import back_up

    with output.reporting() as report:
        moved = back_up(folder, report, held_only=held_only)
    _conclude(f"Backed up to {folder}", moved)
    if moved.missing:
        raise typer.Exit(1)


@with_database
def restore(folder: Annotated[Path, typer.Argument(help="A backup, or a stopped embedded data folder.")]) -> None:
    """Fill a new, stopped installation from a backup. It may be embedded or a cluster, whichever the backup was."""
    from plumewatch.apps.operations import backups

    with output.reporting() as report:
        moved = backups.restore(folder, report)
    _conclude("Restored", moved)


def _conclude(what: str, moved: "Moved") -> None:
    if moved.missing:
        output.complain(f"Missing: {output.counted(len(moved.missing), 'file')}, such as {moved.missing[0]}.")
    output.say(f"{what}: {output.counted(moved.frames, 'frame')}, in {output.counted(moved.files, 'file')} in all.")
