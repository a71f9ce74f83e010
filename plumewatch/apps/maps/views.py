from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from plumewatch.apps.accounts.narrowing import scope_of
from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.cameras.models import View
from plumewatch.apps.maps.covering import views_covering
from plumewatch.apps.maps.features import situation
from plumewatch.apps.maps.models import Layer, TerrainFile
from plumewatch.apps.maps.terrain import survey, terrain_within
from plumewatch.apps.sequences.images import CACHED
from plumewatch.vision.errors import InputError
from plumewatch.vision.geometry.notation import parse_place
from plumewatch.vision.geometry.shading import shaded_tile, tile_grid

SHADED_ZOOMS = range(8, 14)


def map_page(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {"features": situation(scope_of(request)), "asked": request.GET.get("place", "")[:100]}
    if context["asked"]:
        try:
            place = parse_place(context["asked"])
            context |= {"place": place, "covers": views_covering(scope_of(request), place)}
        except InputError as error:
            context["fault"] = error
    return render(request, "maps/map.html", context)


def relief(request: HttpRequest, zoom: int, column: int, row: int) -> HttpResponse:
    if zoom not in SHADED_ZOOMS or max(column, row) >= 2**zoom:
        raise Http404
    longitudes, latitudes = tile_grid(zoom, column, row)
    files = terrain_within(longitudes[0], latitudes[-1], longitudes[-1], latitudes[0])
    return HttpResponse(shaded_tile(tuple(files), zoom, column, row), "image/png", headers=CACHED)


@admins_only
def map_data(request: HttpRequest) -> HttpResponse:
    context = {
        "terrain": TerrainFile.objects.order_by("name"),
        "layers": Layer.objects.defer("geojson").order_by("name"),
    }
    return render(request, "maps/data.html", context)


@admins_only
def calibration(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View.objects.select_related("camera__site", "latest_frame"), pk=pk)
    found = survey(view)
    return render(request, "maps/calibration.html", {"view": view, "skyline": found.skyline if found else []})
