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
    return {name: ("no", "yes")[cell] if isinstance(cell := cells.get(name), bool) else cell for name in ALL}


def fleet_rows() -> Iterator[list[Any]]:
    yield list(ALL)
    for camera in Camera.objects.select_related("site", "connection").order_by("site__name", "name"):
        yield list(cells_of(camera).values())
