from typing import Any

from django.http import HttpRequest

from plumewatch.apps.cameras.models import Camera, Footage


def footage(request: HttpRequest) -> dict[str, Any]:
    """Lets every page say so when some cameras are not live."""
    return {"staged_footage": Camera.objects.exclude(footage=Footage.LIVE).values_list("footage", flat=True).distinct()}
