from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.accounts.permissions import curators_only
from plumewatch.apps.cameras.models import View
from plumewatch.apps.frames.models import Frame, Sequence
from plumewatch.web.pages import page_of, searched_for
from plumewatch.web.site_filter import visible, visible_or_404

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
    return render(request, "editor/sequences.html", {"page": page, "wanted": wanted})


def sequence_detail(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "editor/sequence.html", {"sequence": visible_or_404(request, _sequences, pk=pk)})


@curators_only
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    sequence = visible_or_404(request, Sequence.objects.select_related("view__camera__site", "labelling"), pk=pk)
    return render(request, "editor/editor.html", {"sequence": sequence})
