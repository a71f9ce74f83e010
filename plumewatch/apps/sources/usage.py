"""How much of its data plan a camera uses."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sources.models import Connection

MONTH = timedelta(days=30)
SHORTEST_COUNT, LONGEST_COUNT = timedelta(minutes=10), timedelta(days=14)


def count(camera_id: int, size: int) -> None:
    """Adds bytes that crossed the camera's link. The count starts again when its settings change."""
    own, now = Connection.objects.filter(pk=camera_id), timezone.now()
    current = own.filter(traffic_revision=F("revision"))
    if current.filter(traffic_since__gt=now - LONGEST_COUNT).update(traffic_bytes=F("traffic_bytes") + size):
        return
    since, kept = now, size
    if (old := current.only("traffic_since", "traffic_bytes").first()) and old.traffic_since:
        # The same rate over half the time, so that old weeks fade.
        since = now - LONGEST_COUNT / 2
        kept = round((old.traffic_bytes + size) * ((now - since) / (now - old.traffic_since)))
    own.update(traffic_since=since, traffic_bytes=kept, traffic_revision=F("revision"))


def bytes_per_month(camera: Camera) -> int | None:
    """At its recent rate; None until that is known. It makes no query if the connection was selected."""
    connection: Connection | None = getattr(camera, "connection", None)
    if not connection or not connection.traffic_since or connection.traffic_revision != connection.revision:
        return None
    counted_for = timezone.now() - connection.traffic_since
    return round(connection.traffic_bytes * (MONTH / counted_for)) if counted_for >= SHORTEST_COUNT else None
