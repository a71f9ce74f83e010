from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.sequences.models import Sequence
from plumewatch.apps.sequences.retention import usage
from plumewatch.platform.pages import page_of

SEQUENCES_PER_PAGE = 24
_sequences = Sequence.objects.select_related("view__camera__site").prefetch_related("alarms__frame")


def sequence_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, _sequences.order_by("-id"), SEQUENCES_PER_PAGE)
    return render(request, "sequences/list.html", {"page": page})


def sequence_detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "sequences/detail.html", {"sequence": get_object_or_404(_sequences, pk=pk)})


@admins_only
def storage(request: HttpRequest) -> HttpResponse:
    limits = {
        "keep_hours": settings.KEEP_HOURS,
        "hourly_days": settings.KEEP_HOURLY_DAYS,
        "reserve": settings.RESERVE_BYTES,
    }
    return render(request, "sequences/storage.html", limits | {"usage": usage()})
