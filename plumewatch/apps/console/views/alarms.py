from datetime import timedelta
from functools import cache
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.alarms.incidents.grouping import merge_suggestions
from plumewatch.apps.alarms.incidents.models import Incident
from plumewatch.apps.alarms.models import LIVE_STATES, Alarm, Reason, State
from plumewatch.apps.alarms.precedents import look_alikes
from plumewatch.apps.alarms.services import may_overturn
from plumewatch.apps.alarms.suppression.models import Kind
from plumewatch.apps.cameras.models import View
from plumewatch.apps.console.changes import Topic
from plumewatch.apps.console.parts import Part, lazily, page_or_parts
from plumewatch.apps.console.queue import FOR_ROWS, SHOWN_ALARMS, queue_of
from plumewatch.apps.console.situation import situation
from plumewatch.apps.health.models import Notice
from plumewatch.core.rows import prepared
from plumewatch.core.scope import Scope
from plumewatch.web.pages import Excerpt, excerpt_of
from plumewatch.web.sharing import shared
from plumewatch.web.site_filter import scope_of, visible_or_404

QUEUE_SHOWN, OTHERS_SHOWN, VIEWS_SHOWN, ALARMS_PER_PAGE = 100, 6, 12, 50
QUIETED_SHOWN_FOR = timedelta(minutes=30)
FIRES_SHOWN, SAME_FIRE_SHOWN = 20, 6
NOTICE_SHOWN_FOR = timedelta(hours=2)
QUEUE = Part("alarms/_queue.html", {Topic.RECORD, Topic.PICTURES})


@never_cache
def console(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    scope, user = scope_of(request), person(request)
    queue = cache(lambda: shared(request, "queue", lambda: queue_of(scope, QUEUE_SHOWN)))
    if pk is None and not queue().rows:
        quiet = Part("alarms/_stage.html", {Topic.RECORD, Topic.STATUS, Topic.PICTURES})
        context = lazily(queue=queue, views=lambda: _first_views(scope)) | _beside_the_queue(scope)
        return page_or_parts(request, "alarms/console.html", context, QUEUE, quiet)
    alarm_id = queue().rows[0].alarm.pk if pk is None else pk
    alarm = shared(request, ("alarm", alarm_id), lambda: visible_or_404(request, SHOWN_ALARMS, pk=alarm_id))
    verdict = shared(request, ("verdict", alarm_id), lambda: alarm.standing_verdict)
    may_answer = user.may_give_verdicts and (not verdict or may_overturn(user, verdict))
    context = {"alarm": alarm, "verdict": verdict, "may_answer": may_answer}
    context |= _beside_the_queue(scope) | lazily(
        queue=queue,
        snooze=lambda: alarm.suppressions.filter(kind=Kind.SNOOZE, ends_at__gt=timezone.now()).last(),
        same_fire=lambda: _same_fire(alarm, scope),
        look_alikes=lambda: look_alikes(alarm, scope),
        suggestions=lambda: merge_suggestions(alarm, scope),
        features=lambda: situation(scope, alarm=alarm, incident=alarm.incident),
    )
    stage = Part("alarms/_stage.html", {Topic.RECORD}, (alarm_id, may_answer))
    summary = Part("alarms/_summary.html", {Topic.STATUS, Topic.PICTURES}, alarm_id)
    return page_or_parts(request, "alarms/console.html", context, QUEUE, stage, summary)


@never_cache
def pulse(request: HttpRequest) -> HttpResponse:
    """The frame round every page, for pages that have nothing else to keep current."""
    return page_or_parts(request, "base.html", {})


def _beside_the_queue(scope: Scope) -> dict[str, Any]:
    def quieted() -> Excerpt:
        lately = FOR_ROWS.filter(state=State.QUIETED, heard_at__gte=timezone.now() - QUIETED_SHOWN_FOR)
        return excerpt_of(scope.of(lately), OTHERS_SHOWN)

    def notices() -> Excerpt:
        lately = Notice.objects.filter(created_at__gte=timezone.now() - NOTICE_SHOWN_FOR).order_by("-id")
        return excerpt_of(scope.of(lately), OTHERS_SHOWN)

    return lazily(
        quieted=quieted,
        answered=lambda: _last_answered(scope),
        notices=notices,
        fires=lambda: excerpt_of(scope.of(Incident.objects.standing()), FIRES_SHOWN),
        reasons=lambda: Reason.choices,
    )


@prepared
def _last_answered(scope: Scope) -> QuerySet[Alarm]:
    recent = scope.of(Alarm.objects.order_by("-id")).values_list("pk", flat=True)[:200]
    return FOR_ROWS.filter(pk__in=recent, state__in=[State.CONFIRMED, State.REJECTED])[:OTHERS_SHOWN]


def _first_views(scope: Scope) -> list[View]:
    views = scope.of(View.objects.watched()).exclude(latest_frame=None).select_related("camera__site", "latest_frame")
    return list(views.order_by("id")[:VIEWS_SHOWN])


def _same_fire(alarm: Alarm, scope: Scope) -> Excerpt:
    others = Alarm.objects.filter(incident=alarm.incident_id or 0, state__in=LIVE_STATES).exclude(pk=alarm.pk)
    return excerpt_of(scope.of(others).select_related("view__camera__site").order_by("id"), SAME_FIRE_SHOWN)
