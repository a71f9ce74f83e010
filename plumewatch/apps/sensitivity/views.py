from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.sensitivity.services import LABELS, forecast, set_apart
from plumewatch.web.site_filter import visible_or_404

MOST_LISTED = 200


@admins_only
def sensitivity(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    camera = None if pk is None else visible_or_404(request, Camera.objects.all(), pk=pk)
    outlook = forecast(camera)
    apart = () if camera else set_apart()[:MOST_LISTED]
    context = {
        "camera": camera,
        "forecast": outlook,
        "hours": round(24 * outlook.days),
        "camera_count": sum(level.cameras for level in outlook.levels),
        "apart": [(one, LABELS[one.sensitivity]) for one in apart],
    }
    return render(request, "sensitivity/page.html", context)
