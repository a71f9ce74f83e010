"""The first release stored UTC for a site that named no zone. Such sites now take their zones from their positions.

Nothing tells that default from a UTC that someone chose. But the only stated use of a site's zone was to read capture
times that name none, so a camera whose times were right as UTC keeps UTC for its clock.
"""

import logging
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db import migrations

from plumewatch.core.zones import zone_at

logger = logging.getLogger(__name__)

ON_TIME = timedelta(minutes=30)


def follow_positions(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    sites = apps.get_model("cameras", "Site").objects.using(database).filter(timezone="UTC")
    cameras = apps.get_model("cameras", "Camera")._base_manager.using(database)
    views = apps.get_model("cameras", "View").objects.using(database).exclude(latest_frame=None)
    entries = apps.get_model("audit", "Entry").objects.using(database)
    zones = {one: zone_at(one.latitude, one.longitude) for one in sites.exclude(latitude=None).exclude(longitude=None)}
    changed = {site: zone for site, zone in zones.items() if zone.key != "UTC"}
    for site, zone in changed.items():
        latest = views.filter(camera__site=site).values_list(
            "camera", "latest_frame__captured_at", "latest_frame__received_at"
        )
        in_utc = {camera for camera, captured_at, received_at in latest if _is_utc(captured_at, received_at, zone)}
        cameras.filter(pk__in=in_utc).update(clock_timezone="UTC")
        entries.create(action="changed", detail=f"site: {site.name} (timezone: UTC → {zone.key}, from its position)")
    sites.update(timezone="")
    if changed:
        logger.warning(
            "Sites that were in UTC now have the time zones of their positions; the audit log names them. "
            "Check the hours of your notification rules, which go by those zones."
        )


def _is_utc(captured_at: datetime, received_at: datetime, zone: ZoneInfo) -> bool:
    """A picture stamped on arrival says nothing of the camera's clock. Nor does one where UTC is local time."""
    offset = abs(received_at.astimezone(zone).utcoffset() or timedelta())
    return timedelta() < abs(captured_at - received_at) < min(offset / 2, ON_TIME)


class Migration(migrations.Migration):
    dependencies = [("cameras", "0007_aim_of_fixed_cameras"), ("audit", "0001_initial")]

    operations = [migrations.RunPython(follow_positions)]
