from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from plumewatch.apps.cameras.models import STEERED, Camera
from plumewatch.apps.cameras.services import view_of
from plumewatch.apps.sources.models import Source
from plumewatch.web.site_filter import visible_or_404


def steering(request: HttpRequest, pk: int) -> HttpResponse:
    steerable = Camera.objects.filter(connection__source=Source.ONVIF, archived_at=None)
    camera = visible_or_404(request, steerable.select_related("site", "connection"), pk=pk)
    until = camera.connection.steered_until
    context = {
        "camera": camera,
        "live": view_of(camera, STEERED),
        "until": until if until and until > timezone.now() else None,
    }
    return render(request, "cameras/steering.html", context)
