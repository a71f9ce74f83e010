from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from plumewatch.apps.audit.models import Entry
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import visible


def log_page(request: HttpRequest) -> HttpResponse:
    entries = visible(request, Entry.objects.select_related("user")).order_by("-id")
    return render(request, "audit/log.html", {"page": page_of(request, entries, 100)})
