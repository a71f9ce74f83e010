from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from plumewatch.apps.alarms.incidents.models import OPEN_STAGES, Incident, Stage, alarms_within
from plumewatch.apps.alarms.suppression.models import Kind, Suppression
from plumewatch.apps.audit.models import Action, Entry
from plumewatch.apps.console.situation import situation
from plumewatch.apps.maps.geojson import collection
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import scope_of, visible

INCIDENTS_PER_PAGE, MERGEABLE_SHOWN, SUPPRESSIONS_SHOWN = 30, 50, 50
SETTABLE = (Stage.DISPATCHED, Stage.CONTAINED, Stage.CLOSED)


def handover(request: HttpRequest) -> HttpResponse:
    """What the next shift must know; with `?closed`, the fires that are over."""
    is_past = "closed" in request.GET
    page = page_of(
        request, _incidents(request).filter(state__in=[Stage.CLOSED] if is_past else OPEN_STAGES), INCIDENTS_PER_PAGE
    )
    shown = Incident.objects.filter(Q(pk__in=[one.pk for one in page]) | Q(merged_into__in=list(page)))
    notes = (
        Entry.objects.filter(action__in=[Action.NOTE, Action.REPORTED], incident__in=shown)
        .select_related("user", "incident")
        .order_by("id")
    )
    latest = {note.incident.merged_into_id or note.incident_id: note for note in notes if note.incident}
    suppressions = visible(request, Suppression.objects.standing()).filter(kind__in=[Kind.SNOOZE, Kind.BURN])
    context = {
        "page": page,
        "rows": [(incident, latest.get(incident.pk)) for incident in page],
        "is_past": is_past,
        "now": timezone.now(),
        "suppressions": suppressions[:SUPPRESSIONS_SHOWN],
        "suppression_count": suppressions.count(),
    }
    return render(request, "incidents/handover.html", context)


def incident_page(request: HttpRequest, pk: int) -> HttpResponse:
    context = _incident_context(request, pk)
    others = _incidents(request).filter(state__in=OPEN_STAGES).exclude(pk=context["incident"].pk)
    context |= {
        "owners": context["incident"].possible_owners(),
        "stages": SETTABLE,
        "mergeable": others[:MERGEABLE_SHOWN],
    }
    return render(request, "incidents/incident.html", context)


def report(request: HttpRequest, pk: int) -> HttpResponse:
    context = _incident_context(request, pk)
    # Other fires and today's burns are no part of this one's record.
    context["features"] = collection([one for one in context["features"]["features"] if one["properties"].get("focus")])
    return render(request, "incidents/report.html", context | {"now": timezone.now()})


def _incidents(request: HttpRequest) -> QuerySet[Incident]:
    own_alarms = alarms_within(scope_of(request))
    return visible(request, Incident.objects.select_related("owner").prefetch_related(own_alarms).order_by("-id"))


def _incident_context(request: HttpRequest, pk: int) -> dict[str, Any]:
    incident = get_object_or_404(_incidents(request), pk=pk)
    if incident.merged_into_id:
        incident = get_object_or_404(_incidents(request), pk=incident.merged_into_id)
    own = [incident.pk, *incident.absorbed.values_list("pk", flat=True)]
    entries = Entry.objects.filter(Q(incident__in=own) | Q(alarm__in=[alarm.pk for alarm in incident.alarms.all()]))
    sent = entries.filter(action=Action.NOTIFIED)
    return {
        "incident": incident,
        "timeline": entries.exclude(action=Action.NOTIFIED).select_related("user").order_by("id"),
        "told": sent.values("detail").annotate(first=Min("time"), times=Count("id")).order_by("first"),
        "features": situation(scope_of(request), incident=incident),
    }
