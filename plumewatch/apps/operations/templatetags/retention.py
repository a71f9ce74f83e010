from typing import Any

from django.conf import settings
from django.template import Library

from plumewatch.apps.operations.models import Retention
from plumewatch.apps.operations.rejected_frames import backlog

register = Library()


@register.inclusion_tag("operations/_rejected_frames.html")
def rejected_frames() -> dict[str, Any]:
    waiting = None if Retention.current().deletes_rejected else backlog()
    return {"backlog": waiting, "keep_hours": settings.KEEP_HOURS, "keep_days": settings.KEEP_REJECTED_DAYS}
