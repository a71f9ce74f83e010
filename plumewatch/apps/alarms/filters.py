"""Narrows the alarms, alike for the API, the history page and the exports."""

from datetime import date, datetime, time, timedelta

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters import rest_framework as filters

from plumewatch.apps.alarms.models import Alarm, Reason, State
from plumewatch.apps.cameras.models import Site, View
from plumewatch.web.site_filter import visible
from plumewatch.web.validators import plausible_day


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def _day(label: object, method: str) -> filters.DateFilter:
    picker = forms.DateInput({"type": "date"})
    return filters.DateFilter("raised_at", label=label, method=method, widget=picker, validators=[plausible_day])


def _sites(request: HttpRequest | None) -> QuerySet[Site]:
    return visible(request, Site.objects.order_by("name")) if request else Site.objects.none()


class AlarmFilter(filters.FilterSet):  # type: ignore[misc]
    first_day = _day(_("From"), "from_day")
    last_day = _day(_("To"), "to_day")
    site = filters.ModelChoiceFilter(
        "view__camera__site", queryset=_sites, method="at", label=_("Site"), empty_label=_("All")
    )
    camera = filters.CharFilter("view__camera__name", method="named", label=_("Camera"))
    state = filters.ChoiceFilter(choices=State.choices, label=_("State"), empty_label=_("All"))
    reason = filters.ChoiceFilter(choices=Reason.choices, label=_("Rejected as"), empty_label=_("All"))
    since = filters.IsoDateTimeFilter("raised_at", "gte", validators=[plausible_day], widget=forms.HiddenInput)
    until = filters.IsoDateTimeFilter("raised_at", "lte", validators=[plausible_day], widget=forms.HiddenInput)
    view = filters.NumberFilter(widget=forms.HiddenInput, min_value=0, max_value=2**62, decimal_places=0)
    incident = filters.NumberFilter(widget=forms.HiddenInput, min_value=0, max_value=2**62, decimal_places=0)

    def from_day(self, alarms: QuerySet[Alarm], name: str, day: date) -> QuerySet[Alarm]:
        return alarms.filter(raised_at__gte=start_of(day))

    def to_day(self, alarms: QuerySet[Alarm], name: str, day: date) -> QuerySet[Alarm]:
        return alarms.filter(raised_at__lt=start_of(day + timedelta(days=1)))

    # As subqueries, so that the charts are still read from one index.
    def at(self, alarms: QuerySet[Alarm], name: str, site: Site) -> QuerySet[Alarm]:
        return alarms.filter(view__in=View.objects.filter(camera__site=site))

    def named(self, alarms: QuerySet[Alarm], name: str, camera: str) -> QuerySet[Alarm]:
        return alarms.filter(view__in=View.objects.filter(camera__name__iexact=camera))
