from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.console.situation import situation
from plumewatch.apps.maps.coverage import views_covering
from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.notation import parse_place
from plumewatch.web.site_filter import scope_of


def map_page(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"features": situation(scope_of(request)), "asked": request.GET.get("place", "")[:100]}
    if context["asked"]:
        try:
            place = parse_place(context["asked"])
            context |= {"place": place, "covers": views_covering(scope_of(request), place)}
        except InputError as error:
            context["fault"] = error
    return render(request, "maps/map.html", context)
