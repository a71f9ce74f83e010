from typing import Any

from django.conf import settings
from django.db.models import Max
from django.http import HttpRequest

from plumewatch.apps.maps.models import TerrainFile


def map_settings(request: HttpRequest) -> dict[str, Any]:
    """Only a page that draws a map asks for the terrain."""

    def terrain_version() -> str:
        files = TerrainFile.objects.all()
        return f"{files.count()}-{newest}" if (newest := files.aggregate(newest=Max("id"))["newest"]) else ""

    return {"tile_url": settings.TILE_URL, "tile_credit": settings.TILE_CREDIT, "terrain_version": terrain_version}
