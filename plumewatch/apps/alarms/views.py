from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.models import Alarm, Decision, Reason, State
from plumewatch.apps.alarms.verdicts import give_verdict, may_overturn
from plumewatch.apps.cameras.models import View
from plumewatch.vision.errors import InputError

QUEUE_SHOWN, ANSWERED_SHOWN, VIEWS_SHOWN, ALARMS_PER_PAGE = 50, 8, 12, 30
_alarms = Alarm.objects.select_related("view__camera__site", "view__latest_frame", "frame").order_by("-id")


@never_cache
def console(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    queue = list(_alarms.filter(state=State.OPEN)[:QUEUE_SHOWN])
    alarm = next(iter(queue), None) if pk is None else get_object_or_404(_alarms, pk=pk)
    verdicts = list(alarm.verdicts.select_related("user")) if alarm else []
    views = View.objects.exclude(latest_frame=None).select_related("camera__site", "latest_frame")
    context = {
        "queue": queue,
        "answered": _alarms.exclude(state=State.OPEN)[:ANSWERED_SHOWN],
        "alarm": alarm,
        "verdicts": verdicts,
        "may_answer": not verdicts or may_overturn(person(request), verdicts[-1]),
        "reasons": Reason.choices,
        "views": views.order_by("camera__name", "id")[:VIEWS_SHOWN],
    }
    return render(request, "alarms/console.html", context)


@require_POST
def answer(request: HttpRequest, pk: int) -> HttpResponse:
    alarm, choice = get_object_or_404(Alarm, pk=pk), request.POST.get("answer", "")
    decision, reason = (Decision.CONFIRMED, "") if choice == "confirm" else (Decision.REJECTED, choice)
    try:
        if choice not in {"confirm", *Reason.values}:
            raise InputError(_("Confirm the alarm, or choose a reason to reject it."))
        overturn = "overturn" in request.POST
        give_verdict(alarm_id=alarm.pk, user=person(request), decision=decision, reason=reason, overturn=overturn)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("alarm", pk)


def history(request: HttpRequest) -> HttpResponse:
    state = request.GET.get("state", "")
    alarms = _alarms.filter(state=state) if state in State.values else _alarms
    page = Paginator(alarms, ALARMS_PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "alarms/history.html", {"page": page, "states": State.choices, "state": state})
