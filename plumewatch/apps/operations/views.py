from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.request import Request
from rest_framework.views import APIView

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.frames.storage_check import full_or_read_only, storage_fault
from plumewatch.apps.frames.usage import usage
from plumewatch.apps.membership.member import member
from plumewatch.apps.membership.models import Process
from plumewatch.apps.operations.diagnostics import diagnose
from plumewatch.apps.operations.metrics import exposition
from plumewatch.core.storage import StorageError
from plumewatch.web.api import AnyAccept


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Whether this process is alive, and has its database."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Whether it can store a frame, which needs storage and a database that takes writes, and not the broker."""
    if member.database_fault:
        raise OperationalError
    if member.storage_fault or storage_fault() or full_or_read_only():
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
