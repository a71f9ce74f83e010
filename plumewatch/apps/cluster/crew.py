"""This process among the others. Each writes a heartbeat, and all work out from those who does what."""

import socket
import time
import uuid
from datetime import timedelta
from importlib.metadata import version

from django.conf import settings
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac
from prometheus_client import generate_latest

from plumewatch.apps.cluster.models import DETECTION, GONE_AFTER, Kind, Process, queue_of
from plumewatch.platform import metrics
from plumewatch.platform.queue import delete_queue
from plumewatch.platform.storage import store

FORGOTTEN_AFTER = timedelta(minutes=10)
Ring = tuple[tuple[str, int], ...]
"""The processes that detect: each one's name and threads."""


def key_mark() -> str:
    return salted_hmac("plumewatch.crew", "mark", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:16]


class Crew:
    def __init__(self) -> None:
        self.name, self.fault = "", ""
        self.ring: Ring = ()
        self._peers: list[Process] = []
        self._facts: dict[str, object] = {}
        self._beaten_at = 0.0

    def join(self, kind: Kind, duties: list[str], threads: int = 1) -> None:
        self.name = f"{kind}-{socket.gethostname()[:60]}-{uuid.uuid4().hex[:6]}"
        own = {"version": version("plumewatch"), "key_mark": key_mark()}
        self._facts, self._beaten_at = own | {"kind": kind, "duties": duties, "threads": threads}, time.monotonic()
        self.storage_check()
        self.heartbeat()

    def leave(self) -> None:
        """Its views and duties pass on at once."""
        Process.objects.filter(pk=self.name).delete()
        delete_queue(queue_of(self.name))

    def heartbeat(self) -> None:
        news = {
            "seen_at": Now(),
            "clock": timezone.now(),
            "fault": self.fault,
            "metrics": generate_latest(metrics.OWN).decode(),
        }
        if not Process.objects.filter(pk=self.name).update(**news):
            Process.objects.create(name=self.name, **self._facts, **news)
        was_cut_off = time.monotonic() - self._beaten_at > GONE_AFTER.total_seconds() / 2
        self._beaten_at = time.monotonic()
        # After an outage of the database the others look dead, until they too have had a beat.
        if not was_cut_off:
            self._peers = list(Process.objects.alive().defer("metrics"))
            self.ring = tuple((one.name, one.threads) for one in self._fit_for(DETECTION))

    def storage_check(self) -> None:
        self.fault = store().fault(may_mark=self._facts["kind"] in {Kind.EMBEDDED, Kind.WEB, Kind.SOURCES})

    def leads(self, duty: str) -> bool:
        """Of a duty that one process does while others stand by: a scheduler if there is one, or else the oldest."""
        leader = min(self._fit_for(duty), key=lambda one: one.kind != Kind.SCHEDULER, default=None)
        return bool(leader and leader.name == self.name)

    def _fit_for(self, duty: str) -> list[Process]:
        willing = [one for one in self._peers if duty in one.duties]
        return [one for one in willing if not one.fault] or willing


crew = Crew()


def forget_the_dead() -> None:
    for process in Process.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER):
        delete_queue(queue_of(process.name))
        process.delete()
