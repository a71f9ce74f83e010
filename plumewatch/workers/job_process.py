"""Runs one job. A worker starts this module as a process, and a command calls `perform` itself."""

import os
import sys
import threading
import time
from typing import TYPE_CHECKING

from django.utils.module_loading import import_string

from plumewatch.platform.startup import start_django

if TYPE_CHECKING:
    from plumewatch.apps.jobs.models import Job
    from plumewatch.apps.jobs.runs import Run

# By name, so that an import does not wait for torch to load.
WORK = {
    "import": "plumewatch.apps.datasets.imports.run_import",
    "export": "plumewatch.apps.datasets.exports.run_export",
    "adopt": "plumewatch.apps.registry.storage.run_import",
    "compare": "plumewatch.apps.registry.comparison.run_comparison",
    "train": "plumewatch.workers.training.run_training",
    "tune": "plumewatch.workers.training.run_training",
}
GRACE_S = 20


def perform(run: "Run") -> "Job":
    return run.perform(lambda run: import_string(WORK[run.job.task])(run))


def main(job_id: str, holder: str) -> None:
    if hasattr(os, "nice"):
        # Detection comes first.
        os.nice(19)
    start_django()
    from plumewatch.apps.jobs.models import Job
    from plumewatch.apps.jobs.runs import Run

    run = Run(Job.objects.get(pk=job_id, holder=holder))

    def stop_if_deaf() -> None:
        run.lost.wait()
        time.sleep(GRACE_S)
        os._exit(1)

    threading.Thread(target=stop_if_deaf, daemon=True).start()
    perform(run)


if __name__ == "__main__":
    main(*sys.argv[1:])
