from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.alarms.incidents.filters import FIRES, IncidentFilter
from plumewatch.apps.alarms.incidents.models import Incident, alarms_within
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import scope_of

INCIDENTS_PER_PAGE = 50


def history(request: HttpRequest) -> HttpResponse:
    query, scope = request.GET.copy(), scope_of(request)
    query.setdefault("state", FIRES)
    incidents = Incident.objects.select_related("owner").prefetch_related(alarms_within(scope)).order_by("-id")
    chosen = IncidentFilter(query, scope.of(incidents), request=request)
    if not chosen.is_valid():
        return render(request, "incidents/history.html", {"form": chosen.form}, status=400)
    context = {
        "form": chosen.form,
        "query": query.urlencode(),
        "page": page_of(request, chosen.each_once, INCIDENTS_PER_PAGE),
    }
    return render(request, "incidents/history.html", context)
