from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.incidents.grouping import merge_suggestions
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import Alarm, Reason, State
from plumewatch.apps.alarms.precedents import look_alikes
from plumewatch.apps.alarms.services import may_overturn
from plumewatch.apps.alarms.suppression.models import Kind
from plumewatch.apps.cameras.models import View
from plumewatch.apps.console.queue import SHOWN_ALARMS, alarms_beyond, open_alarms
from plumewatch.apps.console.situation import situation
from plumewatch.apps.health.models import Notice
from plumewatch.web.pages import excerpt_of
from plumewatch.web.site_filter import scope_of, visible_or_404

QUEUE_SHOWN, OTHERS_SHOWN, VIEWS_SHOWN, ALARMS_PER_PAGE = 40, 6, 12, 50
QUIETED_SHOWN_FOR = timedelta(minutes=30)
FIRES_SHOWN = 20
NOTICE_SHOWN_FOR = timedelta(hours=2)


@never_cache
def console(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    scope = scope_of(request)
    queue = open_alarms(scope, QUEUE_SHOWN)
    alarm = next(iter(queue), None) if pk is None else visible_or_404(request, SHOWN_ALARMS, pk=pk)
    quieted = scope.of(SHOWN_ALARMS).filter(state=State.QUIETED, heard_at__gte=timezone.now() - QUIETED_SHOWN_FOR)
    recent = scope.of(Alarm.objects.order_by("-id")).values_list("pk", flat=True)[:200]
    notices = Notice.objects.filter(created_at__gte=timezone.now() - NOTICE_SHOWN_FOR).order_by("-id")
    context = {
        "queue": queue,
        "more_alarms": alarms_beyond(scope, QUEUE_SHOWN),
        "quieted": excerpt_of(quieted, OTHERS_SHOWN),
        "answered": SHOWN_ALARMS.filter(pk__in=recent, state__in=[State.CONFIRMED, State.REJECTED])[:OTHERS_SHOWN],
        "alarm": alarm,
        "notices": excerpt_of(scope.of(notices), OTHERS_SHOWN),
        "fires": excerpt_of(scope.of(Incident.objects.standing()), FIRES_SHOWN),
    }
    if not alarm:
        views = (
            scope.of(View.objects.watched()).exclude(latest_frame=None).select_related("camera__site", "latest_frame")
        )
        return render(request, "alarms/console.html", context | {"views": views.order_by("id")[:VIEWS_SHOWN]})
    user, verdict = person(request), alarm.standing_verdict
    details = {
        "verdict": verdict,
        "may_answer": user.may_give_verdicts and (not verdict or may_overturn(user, verdict)),
        "snooze": alarm.suppressions.filter(kind=Kind.SNOOZE, ends_at__gt=timezone.now()).last(),
        "look_alikes": look_alikes(alarm, scope),
        "reasons": Reason.choices,
        "suggestions": merge_suggestions(alarm, scope),
        "features": situation(scope, alarm=alarm, incident=alarm.incident),
    }
    return render(request, "alarms/console.html", context | details)


@never_cache
def pulse(request: HttpRequest) -> HttpResponse:
    """The frame round every page, for pages that have nothing else to keep current."""
    return render(request, "base.html")
