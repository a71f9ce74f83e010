from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.maps.models import Layer, TerrainFile
from plumewatch.apps.maps.terrain import terrain_within
from plumewatch.vision.geometry.shading import shaded_tile, tile_grid
from plumewatch.web.downloads import CACHED

SHADED_ZOOMS = range(8, 14)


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
