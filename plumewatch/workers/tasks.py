"""Celery's tasks. Each is only a wake-up for work that the database holds."""

from django.db import close_old_connections

from plumewatch.apps.cluster.routing import DETECT_TASK
from plumewatch.apps.jobs.services import JOB_TASK
from plumewatch.platform.queue import app
from plumewatch.workers.launcher import launch_next
from plumewatch.workers.rota import rota


@app.task(name=DETECT_TASK)  # type: ignore[untyped-decorator]
def detect(view_id: int) -> None:
    rota.attend(view_id)


@app.task(name=JOB_TASK)  # type: ignore[untyped-decorator]
def job(lane: str) -> None:
    close_old_connections()
    launch_next(lane)
