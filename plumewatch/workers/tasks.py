"""Celery's tasks and their schedule, and the sweep that finds work whose task was lost."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from datetime import timedelta

from celery import Task, signals
from django.db import close_old_connections
from django.utils import timezone

from plumewatch.apps.alarms.lifecycle import wake_snoozed
from plumewatch.apps.datasets.cleanup import discard_abandoned
from plumewatch.apps.delivery.sender import deliver_for, due
from plumewatch.apps.detection.far_views import views_far_from_the_crowd
from plumewatch.apps.detection.services import process_views, views_waiting_since
from plumewatch.apps.detection.waiting import WaitingViews
from plumewatch.apps.health.monitor import assess
from plumewatch.apps.jobs.services import JOB_TASK, claim, clear_old_files, give_back, queues_with_work
from plumewatch.apps.membership.member import delete_dead_processes, member
from plumewatch.apps.membership.models import queue_of
from plumewatch.apps.membership.routing import DETECT_TASK, is_ours, queue_detection
from plumewatch.apps.notifications.services import SEND_TASK
from plumewatch.apps.operations.heartbeat import outgoing_heartbeat
from plumewatch.apps.operations.retention import tidy
from plumewatch.apps.registry.services import keep_schedule
from plumewatch.apps.sensitivity.candidates import delete_old_candidates
from plumewatch.core.queue import CHORES, DETECTION, MESSAGES, enqueue, run_here
from plumewatch.core.storage import OUTAGES
from plumewatch.platform.celery import app

LOST_AFTER = timedelta(seconds=1)

stopping = threading.Event()
detection_slots = threading.Semaphore(0)
"""One for each of `--threads`. Celery has more threads than that, for the other queues."""

signals.task_prerun.connect(lambda **task: close_old_connections(), weak=False)


def _take_turn(queued_at: Mapping[int, float]) -> None:
    close_old_connections()
    waits_s = {view_id: time.time() - since for view_id, since in queued_at.items() if is_ours(view_id)}
    for view_id in process_views(waits_s) if waits_s and not stopping.is_set() else ():
        queue_detection(view_id)


_waiting_views = WaitingViews(detection_slots, _take_turn, lambda: filter(is_ours, views_far_from_the_crowd()))


@app.task(name=DETECT_TASK, throws=OUTAGES)
def detect(view_id: int, queued_at: float) -> None:
    _waiting_views.join(view_id, queued_at)


@app.task(name=SEND_TASK, throws=OUTAGES, bind=True, max_retries=None)
def send_messages(task: Task, rule_id: int) -> None:
    """A process that is cut off from storage would wait for each message's picture. Another's sweep finds them."""
    if not member.stands_down_from(CHORES) and (retry_at := deliver_for(rule_id)):
        raise task.retry(eta=retry_at)


@app.task(name=JOB_TASK, throws=OUTAGES)
def run_job(queue: str) -> None:
    """In a process of its own, so that its crash harms nothing else. A shutdown puts the job back in the queue."""
    if stopping.is_set() or not (job := claim(queue)):
        return
    command = [sys.executable, "-m", "plumewatch.workers.job_process", str(job.pk), str(job.holder)]
    # Its own group spares it the server's Ctrl+C. Its own session would also undo its low priority, on Linux.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0) as process:
        while process.poll() is None:
            if stopping.wait(0.2):
                process.kill()
    close_old_connections()
    give_back(job, crashed=not stopping.is_set())
    enqueue(queue, JOB_TASK, queue)


def _schedule(every_s: float, *chores: Callable[[], None]) -> None:
    def add(chore: Callable[[], None]) -> None:
        name, running = f"plumewatch.{chore.__name__}", threading.Lock()

        @app.task(name=name, throws=OUTAGES, shared=False)
        def unless_running() -> None:
            if running.acquire(blocking=False):
                try:
                    chore()
                finally:
                    running.release()

        options = {"queue": CHORES, "expires": max(every_s, 30)}
        app.conf.beat_schedule[name] = {"task": name, "schedule": every_s, "options": options}

    for chore in chores:
        add(chore)


def assess_cameras() -> None:
    assess(watching_since=member.started_at)


_schedule(2, wake_snoozed)
_schedule(5, assess_cameras)
_schedule(30, tidy, outgoing_heartbeat)
_schedule(600, keep_schedule, clear_old_files, discard_abandoned, delete_dead_processes, delete_old_candidates)


def sweep(queues: Collection[str]) -> None:
    """It needs only the database, so detection and messages go on without the broker."""
    lost_before = timezone.now() - LOST_AFTER
    if DETECTION in queues and not any(list(member.faults.values())):
        for view_id in filter(is_ours, views_waiting_since(lost_before)):
            if view_id not in _waiting_views:
                run_here(queue_of(member.name), DETECT_TASK, view_id, time.time())
    if CHORES not in queues:
        return
    for rule_id in set(due().filter(due_at__lt=lost_before).values_list("rule", flat=True)):
        run_here(MESSAGES, SEND_TASK, rule_id)
    for queue in queues_with_work().intersection(queues):
        enqueue(queue, JOB_TASK, queue)
