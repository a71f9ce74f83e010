from datetime import timedelta
from typing import Any

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.filters import AlarmFilter
from plumewatch.apps.alarms.models import Alarm
from plumewatch.apps.cameras.models import View
from plumewatch.apps.console.charts import chart
from plumewatch.apps.console.queue import SHOWN_ALARMS
from plumewatch.apps.console.views.alarms import ALARMS_PER_PAGE
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import visible

USUAL_DAYS = 14


def history(request: HttpRequest) -> HttpResponse:
    query, today, own = request.GET.copy(), timezone.localdate(), visible(request, Alarm.objects.all())
    query["last_day"] = query.get("last_day") or str(today)
    if "first_day" not in query:
        query["first_day"] = str(today - timedelta(days=USUAL_DAYS - 1))
    if not query["first_day"]:
        earliest = own.order_by("raised_at").values_list("raised_at", flat=True).first()
        query["first_day"] = str(timezone.localdate(earliest))
    chosen = AlarmFilter(query, visible(request, SHOWN_ALARMS), request=request)
    is_valid = chosen.is_valid()
    shown = {"form": chosen.form, "limits": _limits(request, chosen.form)}
    if not is_valid:
        return render(request, "alarms/history.html", shown, status=400)
    undated = AlarmFilter({name: query[name] for name in query if not name.endswith("_day")}, own, request=request)
    context = {
        "query": query.urlencode(),
        "charts": chart(undated.qs, chosen.form.cleaned_data["first_day"], chosen.form.cleaned_data["last_day"]),
        "page": page_of(request, chosen.qs, ALARMS_PER_PAGE),
    }
    return render(request, "alarms/history.html", shown | context)


def _limits(request: HttpRequest, form: Form) -> list[tuple[str, str]]:
    """The filters that links bring and the form has no box for: each in words, with the query that drops it."""
    limits = []
    for field in form.hidden_fields():
        if field.value():
            others = request.GET.copy()
            for name in (field.name, "page"):
                others.pop(name, None)
            limits.append((_in_words(request, field.name, form.cleaned_data.get(field.name)), others.urlencode()))
    return limits


def _in_words(request: HttpRequest, name: str, value: Any) -> str:
    if value is None:
        return _("“%(name)s” in the link cannot be read") % {"name": name}
    if name == "view":
        return _("Only %(view)s") % {"view": visible(request, View.objects.filter(pk=value)).first() or value}
    if name == "incident":
        return _("Only incident %(number)s") % {"number": value}
    words = _("Raised since %(time)s") if name == "since" else _("Raised until %(time)s")
    return words % {"time": f"{timezone.localtime(value):%Y-%m-%d %H:%M}"}
