from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.formats import number_format

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import STEERED, Camera, Footage, Site, View
from plumewatch.apps.fleet.exports import cells_of
from plumewatch.apps.fleet.services import has_history
from plumewatch.apps.fleet.skylines import uncalibrated_views
from plumewatch.apps.frames.models import Frame
from plumewatch.apps.maps.models import Proposal, TerrainFile
from plumewatch.apps.maps.terrain import survey
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.apps.sources.usage import bytes_per_month
from plumewatch.web.pages import page_of, searched_for

PROPOSALS_PER_PAGE = 48


@admins_only
def calibration(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site", "latest_frame"), pk=pk)
    found = survey(view)
    # How far each was off says nothing once the view has been moved or turned.
    landmarks = view.landmarks if view.pose_error else [one | {"miss": None} for one in view.landmarks]
    context = {"view": view, "landmarks": landmarks, "skyline": found.skyline if found else []}
    return render(request, "fleet/calibration.html", context)


@admins_only
def skylines(request: HttpRequest) -> HttpResponse:
    """A proposal that no longer holds, or whose picture is gone, counts as not made."""
    views = uncalibrated_views().order_by("camera__site__name", "camera__name", "id")
    matched = Proposal.objects.filter(Exists(Frame.objects.filter(pk=OuterRef("frame_number"))), view__in=views)
    matched = matched.select_related("view__camera__site").defer("line", "view__scene", "view__landmarks")
    current = {one.view_id: one for one in matched if one.hindrance or one.is_current}
    in_order = list(views.values_list("pk", flat=True))
    offered = [current[pk].pk for pk in in_order if pk in current and not current[pk].hindrance]
    unsure = [current[pk] for pk in in_order if pk in current and current[pk].hindrance]
    shows_unsure = "unsure" in request.GET
    page = Paginator([one.pk for one in unsure] if shows_unsure else offered, PROPOSALS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    shown = Proposal.objects.select_related("view__camera__site").in_bulk(list(page))
    context = {
        "page": page,
        "proposals": [shown[pk] for pk in page if pk in shown],
        "shows_unsure": shows_unsure,
        "offered": len(offered),
        "unsure": [one.view_id for one in unsure],
        "untried": [pk for pk in in_order if pk not in current],
        "has_terrain": TerrainFile.objects.exists(),
    }
    return render(request, "fleet/skylines.html", context)


_cameras = Camera.objects.select_related("site", "connection").prefetch_related("views__latest_frame")


@admins_only
def fleet(request: HttpRequest) -> HttpResponse:
    wanted = searched_for(request)
    cameras = _cameras.filter(Q(name__icontains=wanted) | Q(site__name__icontains=wanted))
    cameras = cameras.alias(is_archived=Q(archived_at__isnull=False))
    page = page_of(request, cameras.order_by("is_archived", "-told_severity", "site__name", "name"), 50)
    rows = [(camera, _data_use(camera)) for camera in page]
    return render(request, "fleet/list.html", {"page": page, "rows": rows, "wanted": wanted, "sources": Source.choices})


def _data_use(camera: Camera) -> str | None:
    """A month's, in the decimal gigabytes that data plans are sold in."""
    size = None if camera.archived_at else bytes_per_month(camera)
    return None if size is None else f"{number_format(round(size / 1e9, 2), 2 if size < 1e9 else 1)} GB"


@admins_only
def sites(request: HttpRequest) -> HttpResponse:
    wanted = searched_for(request)
    found = Site.objects.filter(name__icontains=wanted).order_by("name")
    page = page_of(request, found, 50, camera_count=Count("cameras", filter=Q(cameras__footage__in=Footage.values)))
    return render(request, "fleet/sites.html", {"page": page, "wanted": wanted})


@admins_only
def site_form(request: HttpRequest, pk: int) -> HttpResponse:
    site = get_object_or_404(Site, pk=pk)
    context = {"site": site, "place": site.place, "cameras": site.cameras.order_by("name")}
    return render(request, "fleet/site.html", context)


@admins_only
def camera_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    camera = None if pk is None else get_object_or_404(_cameras, pk=pk)
    fresh = Camera(site=Site())
    fresh.connection = Connection(source=Source.SNAPSHOT)
    views = [view for view in camera.views.all() if view.preset != STEERED] if camera else []
    has_pictures = any(view.heard_at for view in views)
    context = {
        "camera": camera,
        "site": (camera or fresh).site,
        "views": views,
        "data_use": _data_use(camera) if camera else None,
        "has_only_presets": bool(views) and all(view.preset for view in views),
        "may_remove": camera and (camera.archived_at or not has_pictures) and not has_history(camera),
        "cells": cells_of(camera or fresh),
        "place": camera.site.place if camera else None,
        "sources": Source.choices,
        "sites": [_site_fields(one) for one in Site.objects.order_by("name")],
        "tokens": camera.tokens.filter(revoked_at=None).order_by("id") if camera else (),
        "ftp_port": settings.FTP_PORT,
    }
    return render(request, "fleet/camera.html", context)


def _site_fields(site: Site) -> dict[str, str]:
    """As the form shows them. `zone` is that of its position, if it names none."""
    fields = {name: getattr(site, name) for name in ("name", "latitude", "longitude", "elevation_m", "timezone")}
    fields["zone"] = site.zone.key if site.place and not site.timezone else None
    return {name: str(value) for name, value in fields.items() if value is not None}


@admins_only
def import_page(request: HttpRequest) -> HttpResponse:
    return render(request, "fleet/import.html")
