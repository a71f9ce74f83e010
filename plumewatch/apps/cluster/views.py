from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from rest_framework.request import Request
from rest_framework.views import APIView

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cluster.collecting import exposition
from plumewatch.apps.cluster.crew import STORAGE, crew
from plumewatch.apps.cluster.examining import examine
from plumewatch.apps.cluster.models import Process
from plumewatch.platform.api import AnyAccept
from plumewatch.platform.storage import StorageError, store


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """Whether this process is alive, and has its database."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Whether it can take a frame, which needs storage too, and not the broker."""
    if crew.faults.get(STORAGE) or store().fault():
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
    return render(request, "cluster/system.html", {"findings": examine(), "processes": Process.objects.alive()})
