"""The whole installation's metrics from any web process, so that Prometheus needs one target."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from plumewatch.apps.alarms.detection import pending_frames
from plumewatch.apps.alarms.status import current_status
from plumewatch.apps.cameras.models import Health, View
from plumewatch.apps.cluster.models import Kind, Process
from plumewatch.apps.notifications.delivering import due
from plumewatch.apps.sequences.usage import free_bytes


def exposition() -> bytes:
    return generate_latest(_Installation())


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        status, alive = current_status(), list(Process.objects.alive())
        for name, meaning, value in [
            ("detection_lag_seconds", "How long the oldest pending frame has waited.", status.lag_s),
            ("frames_pending", "Stored, and not yet judged.", pending_frames().count()),
            ("views_silent", "With no picture for ten minutes, or none yet.", status.silent_views),
            ("alarms_open", "Waiting for a verdict.", status.open_alarms),
            ("alarms_unacknowledged", "Open, and seen by nobody.", status.new_alarms),
            ("messages_due", "Waiting to be sent now.", due().count()),
            ("messages_failing", "Being retried, or given up lately.", status.failing_messages),
            ("storage_free_bytes", "Room for frames.", free_bytes()),
        ]:
            yield GaugeMetricFamily(f"plumewatch_{name}", meaning, value)
        healths = dict(View.objects.watched().values_list("health").annotate(count=Count("*")))
        yield _tally("views", "Watched views.", "health", Health.values, healths)
        yield _tally("processes", "With a heartbeat.", "kind", Kind.values, Counter(one.kind for one in alive))
        yield from _own_counts(alive)


def _tally(name: str, meaning: str, label: str, values: list[str], counts: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"plumewatch_{name}", meaning, labels=[label])
    for value in values:
        family.add_metric([value], counts.get(value, 0))
    return family


def _own_counts(processes: list[Process]) -> Iterator[Metric]:
    families: dict[str, Metric] = {}
    for process in processes:
        for own in text_string_to_metric_families(process.metrics):
            family = families.setdefault(own.name, Metric(own.name, own.documentation, own.type))
            family.samples += [one._replace(labels=one.labels | {"process": process.name}) for one in own.samples]
    yield from families.values()
