from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.cameras.models import View
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import visible


def suppression_list(request: HttpRequest) -> HttpResponse:
    kind, standing = request.GET.get("kind"), visible(request, Suppression.objects.standing())
    context = {
        "chosen": kind if kind in Kind.values else "",
        "kinds": Kind.choices,
        "page": page_of(request, standing.filter(kind=kind) if kind in Kind.values else standing, 100),
    }
    return render(request, "suppression/list.html", context)


@admins_only
def masks(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site"), pk=pk)
    suppressions = Suppression.objects.standing().filter(view=view, kind=Kind.MASK)
    context = {
        "view": view,
        "suppressions": suppressions,
        "outlines": [suppression.outline for suppression in suppressions],
    }
    return render(request, "suppression/masks.html", context)
