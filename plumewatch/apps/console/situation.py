"""The fires and burns that the map draws."""

from collections import defaultdict

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident
from plumewatch.apps.alarms.models import LIVE_STATES, SIGHTED, Alarm, State
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.maps.geojson import BEARING_DRAWN_M, Json, collection, ellipse, feature, line, point
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.vision.geometry.earth import Place
from plumewatch.vision.geometry.triangulation import Fix

INCIDENTS_DRAWN, BURNS_DRAWN = 25, 100


def situation(scope: Scope, *, incident: Incident | None = None, alarm: Alarm | None = None) -> Json:
    """Open incidents and planned burns. The incident and alarm that a page is about are marked as its `focus`."""
    shown = _newest_open(scope) + ([incident.pk] if incident else [])
    live, features = defaultdict(list), []
    for member in _live_alarms(shown, scope):
        live[member.incident_id].append(member)
    for one in _incidents(shown):
        is_focus = one == incident and (not alarm or alarm.state in LIVE_STATES)
        for member in live[one.pk]:
            features += _bearing(member, one.place, focus=is_focus)
        label = _("%(incident)s (last known)") % {"incident": one} if one.is_position_stale else one
        marks = {"focus": is_focus, "stale": one.is_position_stale}
        if one.fix:
            features.append(feature("ellipse", ellipse(one.fix), label, **marks))
        if one.place:
            features.append(feature("fire", point(one.place), label, **marks, url=one.get_absolute_url()))
    if alarm and alarm.state not in LIVE_STATES:
        features += _bearing(alarm, None, focus=True)
    for burn in scope.of(Suppression.objects.standing()).filter(kind=Kind.BURN)[:BURNS_DRAWN]:
        if burn.place and burn.radius_m:
            circle = Fix(burn.place, burn.radius_m, burn.radius_m, 0)
            features.append(feature("burn", ellipse(circle), burn, url=reverse("suppressions")))
    return collection(features)


@prepared
def _newest_open(scope: Scope) -> QuerySet[Incident, int]:
    is_ringing = Q(pk__in=Alarm.objects.filter(state=State.OPEN).values("incident"))
    newest = scope.of(Incident.objects.filter(Q(state__in=OPEN_STAGES) | is_ringing)).order_by("-id")
    return newest.values_list("pk", flat=True)[:INCIDENTS_DRAWN]


@prepared
def _incidents(keys: list[int]) -> QuerySet[Incident]:
    return Incident.objects.filter(pk__in=keys).order_by("id")


@prepared
def _live_alarms(incident_ids: list[int], scope: Scope) -> QuerySet[Alarm]:
    live = scope.of(Alarm.objects.filter(incident__in=incident_ids, state__in=LIVE_STATES))
    return live.select_related("view__camera__site").only("incident", *SIGHTED, "view__camera__site").order_by("id")


def _bearing(alarm: Alarm, fire: Place | None, *, focus: bool) -> list[Json]:
    if not (sighting := alarm.sighting):
        return []
    mast = sighting.sight.mast
    length_m = 1.2 * mast.towards(fire)[1] if fire else BEARING_DRAWN_M
    label = f"{alarm.view.camera.site} {alarm.bearing}°"
    return [
        feature(
            "bearing", line(mast, sighting.sight.bearing, length_m), label, focus=focus, url=alarm.get_absolute_url()
        )
    ]
