from typing import Literal

from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.alarms.serializers import alarm_as_json
from plumewatch.web.events import publish


def announce(alarm: Alarm, change: Literal["opened", "quieted", "updated", "answered"]) -> None:
    publish({"type": f"alarm.{change}", "alarm": alarm_as_json(alarm)}, alarm.view.camera.site_id)
