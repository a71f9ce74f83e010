from typing import Any

from django.http import HttpRequest

from plumewatch.apps.cameras.models import Camera, Footage
from plumewatch.apps.console.parts import access_of, lazily
from plumewatch.apps.operations.status import alarm_counts, current_status
from plumewatch.web.sharing import shared
from plumewatch.web.site_filter import scope_of


def status(request: HttpRequest) -> dict[str, Any]:
    return lazily(
        status=lambda: shared(request, "status", lambda: current_status(scope_of(request))),
        counts=lambda: alarm_counts(scope_of(request)),
        access=lambda: access_of(request),
    )


def footage(request: HttpRequest) -> dict[str, Any]:
    """Lets every page say so when some cameras are not live."""
    staged = Camera.objects.filter(archived_at=None).exclude(footage=Footage.LIVE)
    return {"staged_footage": staged.values_list("footage", flat=True).distinct()}
