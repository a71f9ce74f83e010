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
from plumewatch.apps.console.changes import Topic
from plumewatch.apps.console.parts import Part, lazily, page_or_parts
from plumewatch.apps.console.queue import alarms_beyond, open_alarms
from plumewatch.apps.health.models import Notice
from plumewatch.core.scope import Scope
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
    scope = scope_of(request)
    context = lazily(
        alarms=lambda: open_alarms(scope, WALL_ALARMS),
        more_alarms=lambda: alarms_beyond(scope, WALL_ALARMS),
        fires=lambda: excerpt_of(scope.of(Incident.objects.standing()), WALL_FIRES),
        views=lambda: _views_in_turn(scope, WALL_VIEWS // 2 if context["alarms"]() else WALL_VIEWS),
        alarming=_alarming_views,
    )
    return page_or_parts(request, "cameras/wall.html", context, Part("cameras/_wall.html", {Topic.RECORD, Topic.CLOCK}))


def _views_in_turn(scope: Scope, shown: int) -> list[View]:
    views = scope.of(View.objects.watched()).order_by("camera__site__name", "camera__name", "id")
    first = int(time.time() / WALL_TURNS_EVERY_S) % max(math.ceil(views.count() / shown), 1) * shown
    chosen = list(views.values_list("pk", flat=True)[first : first + shown])
    return list(views.filter(pk__in=chosen).select_related("camera__site", "latest_frame"))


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
