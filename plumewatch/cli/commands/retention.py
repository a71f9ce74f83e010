"""`plumewatch retention`."""

from typing import Annotated

import typer

from plumewatch.cli import output
from plumewatch.cli.options import with_database


@with_database
def retention(
    delete_rejected: Annotated[
        bool | None,
        typer.Option(
            "--delete-rejected/--keep-rejected",
            help="Agree that rejected and quieted alarms' frames are thinned and then deleted, or keep them all.",
        ),
    ] = None,
) -> None:
    """Show how long frames are kept, and choose what becomes of those of rejected alarms."""
    from django.conf import settings

    from plumewatch.apps.operations import rejected_frames
    from plumewatch.apps.operations.models import Retention

    if delete_rejected is not None:
        rejected_frames.choose(deletes_rejected=delete_rejected)
    hours, days = f"{settings.KEEP_HOURS:g} hours", f"{settings.KEEP_REJECTED_DAYS:g} days"
    output.say(f"Every frame is kept for {hours}, then one an hour for {settings.KEEP_HOURLY_DAYS:g} days.")
    if Retention.current().deletes_rejected:
        output.say(f"Frames of rejected and quieted alarms are thinned after {hours}, and deleted after {days}.")
    else:
        backlog = rejected_frames.backlog()
        size = f"about {backlog.bytes / 1e9:.1f} GB in {output.counted(backlog.sequences, 'sequence')}"
        output.say(f"Frames of rejected and quieted alarms are kept for ever. They now take {size}.")
        output.say(f"With --delete-rejected they are thinned after {hours}, and deleted after {days}.")
    output.say("Whatever a confirmed fire, a label or a dataset version needs is never deleted.")
