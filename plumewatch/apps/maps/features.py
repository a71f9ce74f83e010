"""What the map draws, as GeoJSON. Each feature's `kind` picks its style."""

from typing import Any

import numpy as np
from django.db.models import Prefetch
from django.urls import reverse

from plumewatch.apps.accounts.scope import Scope
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm
from plumewatch.apps.cameras.models import Site, View
from plumewatch.apps.incidents.models import OPEN_STAGES, Incident
from plumewatch.apps.maps.terrain import survey
from plumewatch.apps.quieting.models import Kind, Quiet
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.panorama import COVERAGE_M
from plumewatch.vision.geometry.triangulation import Fix

Json = dict[str, Any]

BEARING_DRAWN_M = 30_000.0
INCIDENTS_DRAWN, BURNS_DRAWN = 25, 100


def point(place: Place) -> Json:
    return {"type": "Point", "coordinates": [round(place.longitude, 6), round(place.latitude, 6)]}


def line(start: Place, bearing: float, length_m: float, steps: int = 8) -> Json:
    path = np.column_stack(start.spread(bearing, np.linspace(0, length_m, steps + 1)))
    return {"type": "LineString", "coordinates": path.round(6).tolist()}


def masts(scope: Scope) -> Json:
    sites = scope.of(Site.objects.order_by("name"))
    return _collection([_feature("mast", point(site.place), site, id=site.pk) for site in sites if site.place])


def coverage(views: list[View]) -> Json:
    """What each view can see of the terrain; with no terrain, the wedge that it looks along."""
    features = []
    for view in views:
        mast, pose, found = view.camera.site.place, view.pose(), survey(view)
        if mast and pose:
            arc = mast.spread(pose.azimuth + np.linspace(0.5, -0.5, 17) * pose.fov, COVERAGE_M)
            corner = point(mast)["coordinates"]
            wedge = {"type": "Polygon", "coordinates": [[corner, *np.column_stack(arc).round(6).tolist(), corner]]}
            features.append(_feature("wedge", wedge, view))
            if found:
                features.append(_feature("coverage", found.coverage, view, skyline=found.skyline))
    return _collection(features)


def situation(scope: Scope, *, incident: Incident | None = None, alarm: Alarm | None = None) -> Json:
    """Open incidents and planned burns. The incident and alarm that a page is about are marked as its `focus`."""
    live = scope.of(Alarm.objects.filter(state__in=LIVE_STATES)).select_related("view__camera__site").order_by("id")
    newest = scope.of(Incident.objects.filter(state__in=OPEN_STAGES)).order_by("-id")
    shown = list(newest.values_list("pk", flat=True)[:INCIDENTS_DRAWN])
    incidents = Incident.objects.filter(pk__in=shown + ([incident.pk] if incident else []))
    features = []
    for one in incidents.prefetch_related(Prefetch("alarms", live, "live")):
        is_focus = one == incident and (not alarm or alarm.state in LIVE_STATES)
        for member in one.live:
            features += _bearing(member, one.place, focus=is_focus)
        if one.fix:
            features.append(_feature("ellipse", _area(one.fix), one, focus=is_focus))
        if one.place:
            features.append(_feature("fire", point(one.place), one, focus=is_focus, url=one.get_absolute_url()))
    if alarm and alarm.state not in LIVE_STATES:
        features += _bearing(alarm, None, focus=True)
    for burn in scope.of(Quiet.objects.standing()).filter(kind=Kind.BURN)[:BURNS_DRAWN]:
        if burn.place and burn.radius_m:
            circle = Fix(burn.place, burn.radius_m, burn.radius_m, 0)
            features.append(_feature("burn", _area(circle), burn, url=reverse("quiets")))
    return _collection(features)


def _bearing(alarm: Alarm, fire: Place | None, *, focus: bool) -> list[Json]:
    if not (sighting := alarm.sighting):
        return []
    mast = sighting.sight.mast
    length_m = 1.2 * mast.towards(fire)[1] if fire else BEARING_DRAWN_M
    label = f"{alarm.view.camera.site} {alarm.bearing}°"
    return [
        _feature(
            "bearing", line(mast, sighting.sight.bearing, length_m), label, focus=focus, url=alarm.get_absolute_url()
        )
    ]


def _area(fix: Fix) -> Json:
    return {"type": "Polygon", "coordinates": [fix.outline()]}


def _feature(kind: str, geometry: Json, label: object, **properties: object) -> Json:
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind, "label": str(label), **properties}}


def _collection(features: list[Json]) -> Json:
    return {"type": "FeatureCollection", "features": features}
