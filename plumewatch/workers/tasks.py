"""Celery's tasks. Each is only a wake-up for work that the database holds."""

from plumewatch.apps.alarms.detection import work_through
from plumewatch.apps.jobs.services import JOB_TASK
from plumewatch.apps.sequences.intake import DETECT_TASK
from plumewatch.platform.queue import app
from plumewatch.workers.launcher import launch_next


@app.task(name=DETECT_TASK)  # type: ignore[untyped-decorator]
def detect(view_id: int) -> None:
    work_through(view_id)


@app.task(name=JOB_TASK)  # type: ignore[untyped-decorator]
def job(lane: str) -> None:
    launch_next(lane)
