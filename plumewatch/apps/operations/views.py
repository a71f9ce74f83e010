from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.request import Request
from rest_framework.views import APIView

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.frames.usage import usage
from plumewatch.apps.membership.member import STORAGE, member
from plumewatch.apps.membership.models import Process
from plumewatch.apps.operations.diagnostics import diagnose
from plumewatch.apps.operations.metrics import exposition
from plumewatch.core.storage import StorageError, store
from plumewatch.web.api import AnyAccept


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Whether this process is alive, and has its database."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Whether it can take a frame, which needs storage too, and not the broker."""
    if member.faults.get(STORAGE) or store().fault():
        raise StorageError
    return healthz(request)


class Metrics(APIView):
    content_negotiation_class = AnyAccept
    schema = None
    spans_all_sites = True

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(exposition(), CONTENT_TYPE_PLAIN_0_0_4)


@admins_only
def system(request: HttpRequest) -> HttpResponse:
    return render(request, "operations/system.html", {"findings": diagnose(), "processes": Process.objects.alive()})


@admins_only
def storage(request: HttpRequest) -> HttpResponse:
    limits = {
        "keep_hours": settings.KEEP_HOURS,
        "hourly_days": settings.KEEP_HOURLY_DAYS,
        "reserve": settings.RESERVE_BYTES,
    }
    return render(request, "operations/storage.html", limits | {"usage": usage()})
