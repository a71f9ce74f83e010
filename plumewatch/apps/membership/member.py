"""This process among the others. Each writes a heartbeat, and all work out from those who does what."""

import socket
import time
import uuid
from collections.abc import Callable
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.crypto import salted_hmac
from prometheus_client import generate_latest

from plumewatch.apps.membership.models import GONE_AFTER, IS_ALIVE, Kind, Process, queue_of
from plumewatch.core import metrics
from plumewatch.core.database import without_fsync
from plumewatch.core.queue import CHORES, DETECTION, delete_queue
from plumewatch.vision.inference.runtimes import Runtime

STORAGE, DETECTOR = "storage", "detector"
HUNG_AFTER_S = 60
DATABASE_STUCK_AFTER_S = 10
FORGOTTEN_AFTER = timedelta(minutes=10)
SHARE_SHRINKS_AFTER_S = 360
"""By then the memories of the views that a newcomer took are idle, and so the first to go."""
Ring = tuple[tuple[str, int], ...]
"""The processes that detect: each one's name and threads."""


def key_mark() -> str:
    return salted_hmac("plumewatch.membership", "mark", settings.SECRET_KEY, algorithm="sha256").hexdigest()[:16]


def machine_id() -> str:
    """A container has a host name of its own, but shares its kernel."""
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    return boot_id.read_text(encoding="ascii").strip() if boot_id.exists() else socket.gethostname()[:64]


class Member:
    def __init__(self) -> None:
        self.name, self.started_at = "", timezone.now()
        self.ring: Ring = ()
        self.faults: dict[str, str] = {}
        """By the part at fault. With any, it leaves its views and duties to those who have none."""
        self.write_fault = ""
        """Why it cannot store new frames, though it may still read and search the others."""
        self.silent: set[str] = set()
        """The tags of the others whose heartbeats have stopped."""
        self.unfit: set[str] = set()
        """The tags of the others that beat, but leave their views or messages to others for a fault."""
        self._memory_share, self._share_kept_until = 1.0, 0.0
        self._answers_due: dict[str, float] = {}
        self._beat_at: float | None = None
        self._doubts_peers = False
        self._peers: list[Process] = []
        self._facts: dict[str, object] = {}
        self._writing_since: float | None = None
        """Of the first heartbeat that the database has not taken."""
        self._database_error = ""

    @property
    def memory_bytes(self) -> float:
        """For its views. Workers on one machine share the default as they share the views, by their threads."""
        return settings.MEMORY_BYTES * (self._memory_share if settings.IS_MEMORY_SHARED else 1)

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

    def join(self, kind: Kind, duties: list[str], threads: int = 1, name: str = "") -> None:
        """The others see it from its first heartbeat. With the name of one that has died, it gets that one's views."""
        self.name = name or f"{kind}-{socket.gethostname()[:60]}-{uuid.uuid4().hex[:6]}"
        own = {"version": version("plumewatch"), "key_mark": key_mark(), "tag": settings.PROCESS_TAG}
        hardware = {"machine": machine_id(), "has_gpu": Runtime(settings.RUNTIME).resolved() is Runtime.CUDA}
        self._facts = own | hardware | {"kind": kind, "duties": duties, "threads": threads, "started_at": Now()}

    def leave(self) -> None:
        """Its views and duties pass on at once."""
        Process.objects.filter(pk=self.name).delete()
        delete_queue(queue_of(self.name))

    def heartbeat(self) -> None:
        hung = [part for part, due in list(self._answers_due.items()) if time.monotonic() > due]
        self.faults |= {part: f"Its {part} does not answer." for part in hung}
        news = {
            "seen_at": Now(),
            "clock": timezone.now(),
            "fault": " ".join(filter(None, (self.faults | {STORAGE: self.storage_fault}).values())),
            "cannot_store": bool(self.storage_fault),
            "metrics": generate_latest(metrics.OWN).decode(),
        }
        first = {} if self._beat_at else self._facts
        was_cut_off, self._writing_since = self._writing_since is not None, self._writing_since or time.monotonic()
        try:
            with without_fsync():
                if not Process.objects.filter(pk=self.name).update(**first, **news):
                    Process.objects.create(name=self.name, **self._facts, **news)
        except DatabaseError as error:
            self._database_error = str(error).partition("\n")[0]
            raise
        self._writing_since, self._database_error = None, ""
        now = time.monotonic()
        is_late, self._beat_at = now - (self._beat_at or now) > GONE_AFTER.total_seconds() / 2, now
        # After the database was away or stood still the others look dead, until they too have had a beat.
        self._doubts_peers = was_cut_off or (is_late and not self._doubts_peers)
        if not self._doubts_peers:
            self.read_peers()

    def read_peers(self) -> None:
        self._peers = list(Process.objects.alive().defer("metrics"))
        fit = self._fit_for(DETECTION)
        self.ring = tuple((one.name, one.threads) for one in fit)
        self._share_memory({one.name: one.threads for one in fit if one.machine == self._facts.get("machine")})
        untouched = {"", settings.PROCESS_TAG}
        self.silent = set(Process.objects.exclude(IS_ALIVE).values_list("tag", flat=True)) - untouched
        self.unfit = {one.tag for duty in (DETECTION, CHORES) for one in self._unfit_for(duty)} - untouched

    def check(self, part: str, find_fault: Callable[[], str], hung_after_s: float = HUNG_AFTER_S) -> None:
        self._answers_due[part] = time.monotonic() + hung_after_s
        try:
            self.faults[part] = find_fault()
        finally:
            del self._answers_due[part]

    def leads(self, duty: str) -> bool:
        """Of a duty that one process does while others stand by: a scheduler if there is one, or else the oldest."""
        leader = min(self._fit_for(duty), key=lambda one: one.kind != Kind.SCHEDULER, default=None)
        return bool(leader and leader.name == self.name)

    def stands_down_from(self, duty: str) -> bool:
        return any(one.name == self.name for one in self._unfit_for(duty))

    def leaves_to_gpu(self, duty: str) -> bool:
        """Whether it has none, and one that has could do this instead."""
        with_gpu = {one.name for one in self._fit_for(duty) if one.has_gpu}
        return bool(with_gpu) and self.name not in with_gpu

    def _share_memory(self, threads_here: dict[str, int]) -> None:
        share = threads_here[self.name] / sum(threads_here.values()) if self.name in threads_here else 1
        if share >= self._memory_share or time.monotonic() >= self._share_kept_until:
            self._memory_share, self._share_kept_until = share, time.monotonic() + SHARE_SHRINKS_AFTER_S

    def _unfit_for(self, duty: str) -> list[Process]:
        fit = self._fit_for(duty)
        return [one for one in self._peers if duty in one.duties and one.fault and one not in fit]

    def _fit_for(self, duty: str) -> list[Process]:
        willing = [one for one in self._peers if duty in one.duties]
        return [one for one in willing if not one.fault] or willing


member = Member()


def delete_dead_processes() -> None:
    for process in Process.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER):
        delete_queue(queue_of(process.name))
        process.delete()
