"""This process among the others. Each writes a heartbeat, and all work out from those who does what."""

import socket
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from importlib.metadata import version

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac
from prometheus_client import generate_latest

from plumewatch.apps.membership.models import Kind, Process, queue_of
from plumewatch.core import metrics
from plumewatch.core.queue import DETECTION, delete_queue

STORAGE, DETECTOR = "storage", "detector"
HUNG_AFTER_S = 60
DATABASE_STUCK_AFTER_S = 10
FORGOTTEN_AFTER = timedelta(minutes=10)
Ring = tuple[tuple[str, int], ...]
"""The processes that detect: each one's name and threads."""


def key_mark() -> str:
    return salted_hmac("plumewatch.membership", "mark", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:16]


class Member:
    def __init__(self) -> None:
        self.name, self.started_at = "", timezone.now()
        self.ring: Ring = ()
        self.faults: dict[str, str] = {}
        """By the part at fault. With any, it leaves its views and duties to those who have none."""
        self.write_fault = ""
        """Why it cannot store new frames, though it may still read and search the others."""
        self._checking_since: dict[str, float] = {}
        self._peers: list[Process] = []
        self._facts: dict[str, object] = {}
        self._writing_since: float | None = None
        """Of the first heartbeat that the database has not taken."""
        self._database_error = ""

    @property
    def storage_fault(self) -> str:
        return self.faults.get(STORAGE) or self.write_fault

    @property
    def database_fault(self) -> str:
        """Why its heartbeats, and so frames and alarms, are not being written; empty if they are."""
        since = self._writing_since
        if since is None or time.monotonic() - since < DATABASE_STUCK_AFTER_S:
            return ""
        return self._database_error or "database is locked"

    def join(self, kind: Kind, duties: list[str], threads: int = 1) -> None:
        """The others see it from its first heartbeat."""
        self.name = f"{kind}-{socket.gethostname()[:60]}-{uuid.uuid4().hex[:6]}"
        own = {"version": version("plumewatch"), "key_mark": key_mark()}
        self._facts = own | {"kind": kind, "duties": duties, "threads": threads}

    def leave(self) -> None:
        """Its views and duties pass on at once."""
        Process.objects.filter(pk=self.name).delete()
        delete_queue(queue_of(self.name))

    def heartbeat(self) -> None:
        hung = [part for part, since in list(self._checking_since.items()) if time.monotonic() - since > HUNG_AFTER_S]
        self.faults |= {part: f"Its {part} does not answer." for part in hung}
        news = {
            "seen_at": Now(),
            "clock": timezone.now(),
            "fault": " ".join(filter(None, (self.faults | {STORAGE: self.storage_fault}).values())),
            "cannot_store": bool(self.storage_fault),
            "metrics": generate_latest(metrics.OWN).decode(),
        }
        was_cut_off, self._writing_since = self._writing_since is not None, self._writing_since or time.monotonic()
        try:
            if not Process.objects.filter(pk=self.name).update(**news):
                Process.objects.create(name=self.name, **self._facts, **news)
        except DatabaseError as error:
            self._database_error = str(error).partition("\n")[0]
            raise
        self._writing_since, self._database_error = None, ""
        # After an outage of the database the others look dead, until they too have had a beat.
        if not was_cut_off:
            self._peers = list(Process.objects.alive().defer("metrics"))
            self.ring = tuple((one.name, one.threads) for one in self._fit_for(DETECTION))

    def check(self, part: str, find_fault: Callable[[], str]) -> None:
        self._checking_since[part] = time.monotonic()
        try:
            self.faults[part] = find_fault()
        finally:
            del self._checking_since[part]

    def leads(self, duty: str) -> bool:
        """Of a duty that one process does while others stand by: a scheduler if there is one, or else the oldest."""
        leader = min(self._fit_for(duty), key=lambda one: one.kind != Kind.SCHEDULER, default=None)
        return bool(leader and leader.name == self.name)

    def _fit_for(self, duty: str) -> list[Process]:
        willing = [one for one in self._peers if duty in one.duties]
        return [one for one in willing if not one.fault] or willing


member = Member()


def delete_dead_processes() -> None:
    for process in Process.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER):
        delete_queue(queue_of(process.name))
        process.delete()
