from collections.abc import Iterable
from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _
from prometheus_client import Metric
from prometheus_client.parser import text_string_to_metric_families

from plumewatch.core.queue import DETECTION

HEARTBEAT_EVERY_S, GONE_AFTER = 2, timedelta(seconds=8)
IS_ALIVE = models.Q(seen_at__gte=Now() - GONE_AFTER)
"""Times are the database's, so that machines need not agree on a clock."""


class Kind(models.TextChoices):
    EMBEDDED = "up", _("All in one")
    WEB = "web", _("Web")
    WORKER = "worker", _("Worker")
    SCHEDULER = "scheduler", _("Scheduler")
    SOURCES = "sources", _("Camera sources")


STORING_KINDS = (Kind.EMBEDDED, Kind.WEB, Kind.SOURCES)
PAGES = "pages"
"""A duty. The others are the queues, and the kinds of source."""


class Processes(models.QuerySet["Process"]):
    def alive(self) -> "Processes":
        """The oldest first."""
        return self.filter(IS_ALIVE).order_by("started_at", "name")


class Process(models.Model):
    name = models.CharField(max_length=100, primary_key=True)
    kind = models.CharField(max_length=16, choices=Kind)
    duties = models.JSONField()
    threads = models.PositiveSmallIntegerField(default=1)
    """Its share of the views goes by these."""
    version = models.CharField(max_length=32)
    key_mark = models.CharField(max_length=16)
    """The same in processes that have the same secret key."""
    tag = models.CharField(max_length=16, db_default="")
    """Its leases and its database sessions bear it."""
    machine = models.CharField(max_length=64, db_default="")
    """The same in all the containers on one."""
    has_gpu = models.BooleanField(db_default=False)
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())
    clock = models.DateTimeField()
    """Its own, at `seen_at`."""
    fault = models.TextField(blank=True)
    """Why it cannot use storage or its detector."""
    cannot_store = models.BooleanField(db_default=False)
    """The fault keeps it from storing frames."""
    metrics = models.TextField(blank=True)

    objects = Processes.as_manager()

    class Meta:
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return self.name

    @property
    def clock_skew_s(self) -> float:
        return (self.clock - self.seen_at).total_seconds()

    @property
    def metric_families(self) -> Iterable[Metric]:
        return text_string_to_metric_families(self.metrics)

    def metric(self, name: str) -> float:
        return sum(one.value for family in self.metric_families for one in family.samples if one.name == name)


def queue_of(process_name: str) -> str:
    return f"{DETECTION}.{process_name}"
