"""What the map draws, as GeoJSON. Each feature's `kind` picks its style."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.maps.geojson import Json, collection, feature, point
from plumewatch.apps.maps.terrain import survey, terrain_near
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.panorama import COVERAGE_M, DISTANCES_M, Panorama


def masts(scope: Scope) -> Json:
    sites = scope.of(Site.objects.order_by("name")).values_list("pk", "name", "latitude", "longitude")
    return collection(
        [
            feature("mast", point(Place(latitude, longitude)), name, id=pk)
            for pk, name, latitude, longitude in sites
            if latitude is not None and longitude is not None
        ]
    )


def coverage(views: list[View]) -> Json:
    """What each view can see of the terrain; with no terrain, the wedge that it looks along."""
    features = []
    for view in views:
        mast, pose, found = view.camera.site.place, view.pose(), survey(view)
        if mast and pose:
            arc = mast.spread(pose.azimuth + np.linspace(0.5, -0.5, 17) * pose.fov, COVERAGE_M)
            corner = point(mast)["coordinates"]
            wedge = {"type": "Polygon", "coordinates": [[corner, *np.column_stack(arc).round(6).tolist(), corner]]}
            features.append(feature("wedge", wedge, view))
            if found:
                features.append(feature("coverage", found.coverage, view, skyline=found.skyline))
    return collection(features)


NEAREST_MASTS = 8


@dataclass(frozen=True)
class Cover:
    view: View
    bearing: float
    distance_m: float
    x: float
    y: float | None
    """Where in the picture to look; the height is known only with terrain and a calibrated tilt."""
    hidden_m: float | None
    """How high smoke must rise to clear the ground in between; None without terrain."""


def views_covering(scope: Scope, place: Place) -> list[Cover]:
    """From the nearest masts that look that way, the clearest line first."""
    lines = {site.pk: site.place.towards(place) for site in scope.of(Site.objects.all()) if site.place}
    near = [pk for pk, (_, distance_m) in lines.items() if distance_m <= DISTANCES_M[-1]]
    views = View.objects.watched().filter(camera__site__in=near).select_related("camera__site", "latest_frame")
    facing = [
        view for view in views if (pose := view.pose()) and 0 <= pose.point(lines[view.camera.site_id][0], 0)[0] <= 1
    ]
    facing.sort(key=lambda view: (lines[view.camera.site_id][1], view.camera.site_id))
    by_mast = [(site, list(group)) for site, group in groupby(facing, lambda view: view.camera.site)]
    covers = [cover for site, group in by_mast[:NEAREST_MASTS] for cover in _from_mast(site, group, *lines[site.pk])]
    return sorted(covers, key=lambda cover: (round((cover.hidden_m or 0) / 100), cover.distance_m))


def _from_mast(site: Site, views: list[View], bearing: float, distance_m: float) -> list[Cover]:
    files = terrain_near(site.place) if site.place else []
    panorama = Panorama.cast(files, site.place, site.elevation_m, [bearing]) if site.place and files else None
    hidden_m, elevation = (panorama.hidden_m(distance_m) if panorama else None) or (None, None)
    covers = []
    for view in views:
        if pose := view.pose():
            x, y = map(float, pose.point(bearing, elevation or 0))
            knows_height = elevation is not None and view.tilt is not None
            if not knows_height or y <= 1:
                covers.append(Cover(view, bearing, distance_m, x, max(y, 0) if knows_height else None, hidden_m))
    return covers
