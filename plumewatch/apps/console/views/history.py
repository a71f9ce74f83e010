from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.alarms.filters import AlarmFilter
from plumewatch.apps.alarms.models import Alarm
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
    if chosen.is_valid() and chosen.form.cleaned_data["first_day"] > chosen.form.cleaned_data["last_day"]:
        chosen.form.add_error("last_day", _("It lies before the first day."))
    if chosen.errors:
        return render(request, "alarms/history.html", {"form": chosen.form}, status=400)
    undated = AlarmFilter({name: query[name] for name in query if not name.endswith("_day")}, own, request=request)
    context = {
        "form": chosen.form,
        "query": query.urlencode(),
        "charts": chart(undated.qs, chosen.form.cleaned_data["first_day"], chosen.form.cleaned_data["last_day"]),
        "page": page_of(request, chosen.qs, ALARMS_PER_PAGE),
    }
    return render(request, "alarms/history.html", context)
