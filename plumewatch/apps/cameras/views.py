from django.core.paginator import Paginator
from django.db.models import Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.cameras.models import Camera, View

CAMERAS_PER_PAGE = 48


def camera_list(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("q", "").replace("\0", "").strip()
    views = Prefetch("views", View.objects.select_related("latest_frame").order_by("id"))
    cameras = (
        Camera.objects.filter(Q(name__icontains=wanted) | Q(site__name__icontains=wanted))
        .select_related("site")
        .prefetch_related(views)
        .order_by("site__name", "name")
    )
    page = Paginator(cameras, CAMERAS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "cameras/list.html", {"page": page, "wanted": wanted})


def view_detail(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site", "latest_frame"), pk=pk)
    context = {
        "view": view,
        "siblings": view.camera.views.order_by("id"),
        "sequences": view.sequences.order_by("-starts_at")[:10],
    }
    return render(request, "cameras/view.html", context)
