import re
from collections import Counter
from datetime import timedelta
from itertools import islice

from django import forms
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from plumewatch.apps.accounts.permissions import curators_only
from plumewatch.apps.alarms.models import Alarm, Reason
from plumewatch.apps.cameras.models import View, view_name
from plumewatch.apps.curation import queue
from plumewatch.apps.curation.models import Finding, SpotCheck
from plumewatch.apps.curation.spot_checks import not_outlined
from plumewatch.apps.frames.services import LEAD_IN
from plumewatch.vision.evaluation.metrics import poisson_interval
from plumewatch.web.site_filter import visible
from plumewatch.web.validators import plausible_day
from plumewatch.web.widgets import LongSelect

GROUPS_SHOWN, CHECKS_SHOWN = 12, 10
ROUND_A_FIRE = timedelta(minutes=30)


@curators_only
def review(request: HttpRequest) -> HttpResponse:
    is_unsure = "unsure" in request.GET
    if again := _named_alarms(request, "again"):
        # Not grouped afresh: the answer itself may have changed what they have in common.
        groups, count = [queue.Group(again)], len(again)
    else:
        alarms = visible(request, queue.waiting(unsure=is_unsure))
        groups, count = queue.ranked(alarms), alarms.count()
    wanted = set(request.GET.get("alarm", "").split(","))
    place = next((index for index, one in enumerate(groups) if wanted & {str(alarm.pk) for alarm in one.alarms}), 0)
    shown = groups[place : place + GROUPS_SHOWN]
    prefetch_related_objects([one.alarms[0] for one in shown], "view__camera__site", "frame")
    context = {
        "groups": shown,
        "waiting": count,
        "is_unsure": is_unsure,
        "is_again": bool(again),
        "answered": request.GET.get("answered"),
        "changed": _named_alarms(request, "changed"),
        "reasons": Reason.choices,
    }
    return render(request, "curation/review.html", context)


def _named_alarms(request: HttpRequest, parameter: str) -> list[Alarm]:
    ids = re.findall(r"\d{1,18}", request.GET.get(parameter, ""))[: queue.LARGEST_GROUP]
    return queue.as_they_stand(visible(request, Alarm.objects.filter(pk__in=ids)).order_by("id")) if ids else []


_searchable = View.objects.filter(is_imported=False).order_by("camera__name", "preset")


class Search(forms.Form):
    view = forms.ModelChoiceField(_searchable.none(), label=_("View"), widget=LongSelect)
    time = forms.DateTimeField(
        label=_("About when"), validators=[plausible_day], widget=forms.DateTimeInput({"type": "datetime-local"})
    )


@curators_only
def find(request: HttpRequest) -> HttpResponse:
    form, context = Search(request.GET or None), {}
    choice = form.fields["view"]
    assert isinstance(choice, forms.ModelChoiceField)
    choice.queryset = visible(request, _searchable)
    # Without a model for each of them.
    names = choice.queryset.values_list("pk", "camera__name", "preset")
    choice.widget.choices = [("", choice.empty_label), *((pk, view_name(*name)) for pk, *name in names)]
    if form.is_valid():
        view, time = form.cleaned_data["view"], form.cleaned_data["time"]
        first, last = time - ROUND_A_FIRE, time + ROUND_A_FIRE
        frames = view.frames.order_by("captured_at")
        context = {
            "view": view,
            "first": first,
            "last": last,
            "kept_from": first - LEAD_IN,
            "count": frames.filter(captured_at__range=(first, last)).count(),
            "nearest": [frames.filter(captured_at__lt=first).last(), frames.filter(captured_at__gt=last).first()],
            "kept": view.sequences.filter(starts_at__lte=last, ends_at__gte=first),
        }
    return render(request, "curation/find.html", context | {"form": form})


@curators_only
def spot_checks(request: HttpRequest) -> HttpResponse:
    checks = visible(request, SpotCheck.objects.select_related("frame__view__camera", "user")).order_by("id")
    findings = Counter(checks.values_list("finding", flat=True))
    decided, missed = findings[Finding.CLEAR] + findings[Finding.SMOKE], findings[Finding.SMOKE]
    again = re.fullmatch(r"\d{1,18}", request.GET.get("again", ""))
    context = {
        "check": (checks.filter(pk=again[0]).first() if again else None) or checks.filter(finding="").first(),
        "waiting": findings[""],
        "to_outline": list(islice(not_outlined(checks), CHECKS_SHOWN)),
        "answered": checks.exclude(finding="").reverse()[:CHECKS_SHOWN],
        "decided": decided,
        "missed": missed,
        "at_most": 100 * poisson_interval(missed)[1] / decided if decided else None,
    }
    return render(request, "curation/spot_checks.html", context)
