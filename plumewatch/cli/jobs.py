"""Runs a job in the command's own process, or follows one that a worker runs. The pages show both."""

import time
from typing import TYPE_CHECKING

from plumewatch.cli import output
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.apps.jobs.models import Job


def run_here(job: "Job") -> "Job":
    from plumewatch.apps.jobs.runs import Run
    from plumewatch.workers.job_process import perform

    with output.reporting() as report:
        perform(Run(job, report))
    return _conclude(job)


def follow(job: "Job") -> "Job":
    output.tell(f"Job {job.pk} is queued for `plumewatch up` or a worker. It goes on if you leave with Ctrl+C.")
    with output.reporting() as report:
        while job.is_unfinished:
            report(job.step or job.get_status_display(), job.done, job.total)
            time.sleep(1)
            job.refresh_from_db()
    return _conclude(job)


def _conclude(job: "Job") -> "Job":
    from plumewatch.apps.jobs.models import Status

    for notice in job.notices:
        output.warn(notice)
    if job.status != Status.DONE:
        raise InputError(
            job.outcome or ("It was cut short, and waits for a worker." if job.is_unfinished else "It was cancelled.")
        )
    output.say(job.outcome)
    return job
