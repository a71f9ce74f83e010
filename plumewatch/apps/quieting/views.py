from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.narrowing import visible
from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import View
from plumewatch.apps.quieting.models import Kind, Quiet
from plumewatch.platform.pages import page_of


def quiet_list(request: HttpRequest) -> HttpResponse:
    return render(
        request, "quieting/list.html", {"page": page_of(request, visible(request, Quiet.objects.standing()), 100)}
    )


@admins_only
def masks(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site"), pk=pk)
    quiets = Quiet.objects.standing().filter(view=view, kind=Kind.MASK)
    context = {"view": view, "quiets": quiets, "outlines": [quiet.outline for quiet in quiets]}
    return render(request, "quieting/masks.html", context)
