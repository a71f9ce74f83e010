from django.conf import settings
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.accounts.narrowing import visible, visible_or_404
from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import View
from plumewatch.apps.sequences.models import Frame, Sequence
from plumewatch.apps.sequences.usage import usage
from plumewatch.platform.pages import page_of, searched_for

SEQUENCES_PER_PAGE = 24
_sequences = Sequence.objects.select_related("view__camera__site", "labelling").prefetch_related("alarms__frame")


def sequence_list(request: HttpRequest) -> HttpResponse:
    wanted, sequences = searched_for(request), _sequences.defer("labelling__document")
    if wanted:
        views = View.objects.filter(Q(camera__name__icontains=wanted) | Q(camera__site__name__icontains=wanted))
        sequences = sequences.filter(Q(view__in=views) | Q(name__icontains=wanted))
    shown = Frame.objects.filter(view=OuterRef("view"), captured_at__lte=OuterRef("ends_at")).order_by("-captured_at")
    page = page_of(
        request, visible(request, sequences).order_by("-id"), SEQUENCES_PER_PAGE, cover=Subquery(shown.values("pk")[:1])
    )
    return render(request, "sequences/list.html", {"page": page, "wanted": wanted})


def sequence_detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "sequences/detail.html", {"sequence": visible_or_404(request, _sequences, pk=pk)})


@admins_only
def storage(request: HttpRequest) -> HttpResponse:
    limits = {
        "keep_hours": settings.KEEP_HOURS,
        "hourly_days": settings.KEEP_HOURLY_DAYS,
        "reserve": settings.RESERVE_BYTES,
    }
    return render(request, "sequences/storage.html", limits | {"usage": usage()})
