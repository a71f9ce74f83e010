import math
import time

from django.db.models import Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm, State
from plumewatch.apps.alarms.suppression.models import Suppression
from plumewatch.apps.cameras.models import BLIND_AFTER_FRESH_STARTS, SKIPS_SHOWN_FOR, Camera, Health, View
from plumewatch.apps.console.queue import alarms_beyond, open_alarms
from plumewatch.apps.health.models import Notice
from plumewatch.web.pages import excerpt_of, page_of, searched_for
from plumewatch.web.site_filter import scope_of, visible, visible_or_404

CAMERAS_PER_PAGE, NOTICES_PER_PAGE = 24, 50
WALL_VIEWS, WALL_ALARMS, WALL_FIRES, WALL_TURNS_EVERY_S = 12, 10, 8, 20


def camera_list(request: HttpRequest) -> HttpResponse:
    wanted = searched_for(request)
    views = Prefetch("views", View.objects.watched().select_related("latest_frame").order_by("id"))
    cameras = (
        visible(request, Camera.objects.filter(archived_at=None))
        .filter(Q(name__icontains=wanted) | Q(site__name__icontains=wanted))
        .select_related("site")
        .prefetch_related(views)
        .order_by("site__name", "name")
    )
    if "troubled" in request.GET:
        unwell = View.objects.watched().filter(
            ~Q(health=Health.OK)
            | ~Q(picture_fault="")
            | Q(heard_at=None)
            | Q(fresh_starts__gte=BLIND_AFTER_FRESH_STARTS)
        )
        cameras = cameras.filter(Q(pk__in=unwell.values("camera")) | Q(views=None))
    if "skipping" in request.GET:
        cameras = cameras.filter(
            pk__in=View.objects.filter(skipped_at__gte=timezone.now() - SKIPS_SHOWN_FOR).values("camera")
        )
    page = page_of(request, cameras, CAMERAS_PER_PAGE)
    alarming = _alarming_views()
    return render(request, "cameras/list.html", {"page": page, "wanted": wanted, "alarming": alarming})


@never_cache
def wall(request: HttpRequest) -> HttpResponse:
    """For a screen that nobody touches: the open alarms, and all views in turn."""
    views = (
        visible(request, View.objects.watched())
        .select_related("camera__site", "latest_frame")
        .order_by("camera__site__name", "camera__name", "id")
    )
    alarms = open_alarms(scope_of(request), WALL_ALARMS)
    shown = WALL_VIEWS // 2 if alarms else WALL_VIEWS
    first = int(time.time() / WALL_TURNS_EVERY_S) % max(math.ceil(views.count() / shown), 1) * shown
    context = {
        "alarms": alarms,
        "more_alarms": alarms_beyond(scope_of(request), WALL_ALARMS),
        "fires": excerpt_of(visible(request, Incident.objects.standing()), WALL_FIRES),
        "views": views[first : first + shown],
        "alarming": _alarming_views(),
    }
    return render(request, "cameras/wall.html", context)


def _alarming_views() -> set[int]:
    return set(Alarm.objects.filter(state=State.OPEN).values_list("view", flat=True))


def notices(request: HttpRequest) -> HttpResponse:
    page = page_of(request, visible(request, Notice.objects.order_by("-id")), NOTICES_PER_PAGE)
    return render(request, "cameras/notices.html", {"page": page})


def view_detail(request: HttpRequest, pk: int) -> HttpResponse:
    view = visible_or_404(
        request, View.objects.select_related("camera__site", "latest_frame"), pk=pk, is_imported=False
    )
    context = {
        "view": view,
        "siblings": view.camera.views.watched().select_related("sector", "sweep").order_by("id"),
        "notices": view.notices.select_related("frame").order_by("-id")[:5],
        "suppressions": Suppression.objects.standing().filter(view=view),
        "sequences": view.sequences.order_by("-starts_at")[:10],
    }
    return render(request, "cameras/view.html", context)
