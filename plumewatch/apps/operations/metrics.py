"""The whole installation's metrics from any web process, so that Prometheus needs one target."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.db.models import Count
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from plumewatch.apps.cameras.models import Health
from plumewatch.apps.delivery.sender import due
from plumewatch.apps.frames.services import pending_frames
from plumewatch.apps.frames.usage import free_bytes
from plumewatch.apps.health.monitor import watched_views
from plumewatch.apps.jobs.models import JobQueue
from plumewatch.apps.membership.models import Kind, Process, queue_of
from plumewatch.apps.operations.status import current_status
from plumewatch.core.queue import CHORES, DETECTION, MESSAGES, broker


def exposition() -> bytes:
    return generate_latest(_Installation())


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        status, alive = current_status(), list(Process.objects.alive())
        for name, meaning, value in [
            ("detection_lag_seconds", "How long the oldest pending frame has waited.", status.lag_s),
            ("frames_pending", "Stored, and not yet searched.", pending_frames().count()),
            ("views_silent", "With no picture for ten minutes, or none yet.", status.silent_views),
            ("alarms_open", "Waiting for a verdict.", status.open_alarms),
            ("alarms_unacknowledged", "Open, and seen by nobody.", status.new_alarms),
            ("messages_due", "Waiting to be sent now.", due().count()),
            ("messages_failing", "Being retried, or given up lately.", status.failing_messages),
            ("messages_overdue", "About an alarm or a fire, and late or failing.", status.overdue_messages),
            ("message_lag_seconds", "How long the oldest of those has been due.", status.message_lag_s),
            ("intake_failing", "1 while frames cannot be stored.", bool(status.storage_fault or status.database_fault)),
            ("storage_free_bytes", "Room for frames.", free_bytes()),
        ]:
            yield GaugeMetricFamily(f"plumewatch_{name}", meaning, value)
        healths = dict(watched_views().values_list("health").annotate(count=Count("*")))
        yield _tally("views", "Watched views.", "health", Health.values, healths)
        yield _tally("processes", "With a heartbeat.", "kind", Kind.values, Counter(one.kind for one in alive))
        if settings.REDIS_URL:
            with suppress(RedisError):
                yield _queue_lengths(alive)
        yield from _own_counts(alive)


def _tally(name: str, meaning: str, label: str, values: list[str], counts: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"plumewatch_{name}", meaning, labels=[label])
    for value in values:
        family.add_metric([value], counts.get(value, 0))
    return family


def _queue_lengths(processes: list[Process]) -> Metric:
    """Each worker has a detection queue of its own, and these are summed."""
    lengths = {name: broker().llen(name) for name in (MESSAGES, CHORES, *JobQueue.values)}
    lengths[DETECTION] = sum(broker().llen(queue_of(one.name)) for one in processes)
    return _tally("queue_length", "Tasks that wait in the broker.", "queue", list(lengths), lengths)


def _own_counts(processes: list[Process]) -> Iterator[Metric]:
    families: dict[str, Metric] = {}
    for process in processes:
        for own in process.metric_families:
            family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
            family.samples += [one._replace(labels=one.labels | {"process": process.name}) for one in own.samples]
    yield from families.values()
