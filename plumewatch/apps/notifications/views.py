from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control

from plumewatch.apps.accounts.permissions import admins_only
from plumewatch.apps.accounts.services import people
from plumewatch.apps.cameras.models import Site
from plumewatch.apps.notifications import example
from plumewatch.apps.notifications.models import CHOOSABLE_EVENTS, BodyFormat, Channel, Delivery, Event, Outcome, Rule
from plumewatch.web.pages import page_of
from plumewatch.web.site_filter import visible

FAILING_SHOWN = 50
_rules = Rule.objects.filter(removed_at=None).select_related("user")


def outbox(request: HttpRequest) -> HttpResponse:
    deliveries = visible(request, Delivery.objects.select_related("rule").defer("cap_body")).order_by("-id")
    context = {
        "failing": deliveries.failing()[:FAILING_SHOWN],
        "page": page_of(request, deliveries.exclude(status=Outcome.DROPPED, error=""), 50),
    }
    return render(request, "notifications/outbox.html", context)


@admins_only
def rules(request: HttpRequest) -> HttpResponse:
    newest = Delivery.objects.filter(rule=OuterRef("pk")).exclude(attempts=0).order_by("-id").values("pk")[:1]
    listed = list(_rules.prefetch_related("sites").annotate(newest=Subquery(newest)).order_by("name"))
    last = Delivery.objects.in_bulk([rule.newest for rule in listed])
    return render(request, "notifications/rules.html", {"rules": [(rule, last.get(rule.newest)) for rule in listed]})


@admins_only
@cache_control(no_transform=True)
def rule_form(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    rule = (
        Rule(events=[Event.RAISED, Event.CONFIRMED], channel=Channel.APPRISE)
        if pk is None
        else get_object_or_404(_rules, pk=pk)
    )
    context = {
        "rule": rule,
        "channels": Channel.choices,
        "body_formats": BodyFormat.choices,
        "template_values": example.NAMES,
        "events": CHOOSABLE_EVENTS,
        "sites": Site.objects.order_by("name"),
        "people": people(),
        "chosen_sites": set(rule.sites.all()) if pk else (),
        "secret": rule.signing_secret,
    }
    return render(request, "notifications/rule.html", context)
