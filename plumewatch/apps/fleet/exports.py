"""Cameras as the rows of a list that imports back unchanged."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Prefetch

from plumewatch.apps.cameras.models import Camera, View
from plumewatch.apps.fleet.columns import AIM, ALL, CAMERA, CONNECTION, SITE


def cells_of(camera: Camera) -> dict[str, Any]:
    """A camera as a row that imports back unchanged. Its password is left out."""
    connection = getattr(camera, "connection", None)
    cells = {"site": camera.site.name, "camera": camera.name, "url": connection and connection.shown_url}
    owners = [(camera.site, SITE), (camera, CAMERA), (connection, ("source", "username", *CONNECTION))]
    cells |= {name: getattr(owner, name, None) for owner, names in owners for name in names}
    cells["timezone"] = camera.site.zone.key
    return {name: ("no", "yes")[cell] if isinstance(cell := cells.get(name), bool) else cell for name in ALL}


def fleet_rows() -> Iterator[list[Any]]:
    """Without archived cameras and retired presets, which another installation would take for working ones.

    Nor are scenes and a sweep's sectors listed, since only their pictures tell them apart.
    """
    yield list(ALL)
    cameras = Camera.objects.filter(archived_at=None).select_related("site", "connection")
    presets = View.objects.watched().filter(scene=None, sector=None).exclude(preset="")
    presets = presets.only("camera", "preset", *AIM).order_by("id")
    for camera in cameras.prefetch_related(Prefetch("views", presets)).order_by("site__name", "name").iterator(500):
        cells, views = cells_of(camera), camera.views.all()
        is_fov_its_own = camera.fov is not None and any(view.field_of_view != camera.fov for view in views)
        if not views or camera.azimuth is not None or is_fov_its_own:
            yield list(cells.values())
        for view in views:
            yield list((cells | {"preset": view.preset, "azimuth": view.azimuth, "fov": view.field_of_view}).values())
