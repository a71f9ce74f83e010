from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import Camera, Site, View
from plumewatch.apps.fleet.exports import cells_of
from plumewatch.apps.maps.terrain import survey
from plumewatch.apps.sources.models import Connection, Source
from plumewatch.web.pages import page_of, searched_for


@admins_only
def calibration(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site", "latest_frame"), pk=pk)
    found = survey(view)
    return render(request, "fleet/calibration.html", {"view": view, "skyline": found.skyline if found else []})


_cameras = Camera.objects.select_related("site", "connection").prefetch_related("views__latest_frame")


@admins_only
def fleet(request: HttpRequest) -> HttpResponse:
    wanted = searched_for(request)
    cameras = _cameras.filter(Q(name__icontains=wanted) | Q(site__name__icontains=wanted))
    page = page_of(request, cameras.order_by("-told_severity", "site__name", "name"), 50)
    return render(request, "fleet/list.html", {"page": page, "wanted": wanted, "sources": Source.choices})


@admins_only
def camera_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    camera = None if pk is None else get_object_or_404(_cameras, pk=pk)
    fresh = Camera(site=Site(timezone=timezone.get_current_timezone_name()))
    fresh.connection = Connection(source=Source.SNAPSHOT)
    context = {
        "camera": camera,
        "cells": cells_of(camera or fresh),
        "place": camera.site.place if camera else None,
        "sources": Source.choices,
        "sites": Site.objects.order_by("name"),
        "tokens": camera.tokens.filter(revoked_at=None).order_by("id") if camera else (),
        "ftp_port": settings.FTP_PORT,
    }
    return render(request, "fleet/camera.html", context)


@admins_only
def import_page(request: HttpRequest) -> HttpResponse:
    return render(request, "fleet/import.html")
