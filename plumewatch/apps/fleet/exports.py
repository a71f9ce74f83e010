"""Cameras as the rows of a list that imports back unchanged."""

from collections.abc import Iterator
from typing import Any

from plumewatch.apps.cameras.models import Camera
from plumewatch.apps.fleet.columns import ALL, CAMERA, CONNECTION, SITE


def cells_of(camera: Camera) -> dict[str, Any]:
    """A camera as a row that imports back unchanged. Its password is left out."""
    connection = getattr(camera, "connection", None)
    cells = {"site": camera.site.name, "camera": camera.name, "url": connection and connection.shown_url}
    owners = [(camera.site, SITE), (camera, CAMERA), (connection, ("source", "username", *CONNECTION))]
    cells |= {name: getattr(owner, name, None) for owner, names in owners for name in names}
    cells["timezone"] = camera.site.zone.key
    return {name: ("no", "yes")[cell] if isinstance(cell := cells.get(name), bool) else cell for name in ALL}


def fleet_rows() -> Iterator[list[Any]]:
    """Without archived cameras, which another installation would take for working ones."""
    yield list(ALL)
    cameras = Camera.objects.filter(archived_at=None).select_related("site", "connection")
    for camera in cameras.order_by("site__name", "name"):
        yield list(cells_of(camera).values())
