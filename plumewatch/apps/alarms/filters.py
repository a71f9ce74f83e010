"""Narrows the alarms, alike for the API, the history page and the exports."""

from datetime import date, datetime, time, timedelta
from typing import Any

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
from plumewatch.web.widgets import LongSelect


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def day_filter(field: str, label: object, method: str) -> filters.DateFilter:
    picker = forms.DateInput({"type": "date"})
    return filters.DateFilter(field, label=label, method=method, widget=picker, validators=[plausible_day])


def visible_sites(request: HttpRequest | None) -> QuerySet[Site]:
    return visible(request, Site.objects.order_by("name")) if request else Site.objects.none()


def site_filter(field: str) -> filters.ModelChoiceFilter:
    return filters.ModelChoiceFilter(
        field, queryset=visible_sites, method="at", label=_("Site"), empty_label=_("All"), widget=LongSelect
    )


class DaysFilter(filters.FilterSet):  # type: ignore[misc]
    """For a `first_day` and a `last_day` that `day_filter` makes. Days are the viewer's."""

    def is_valid(self) -> bool:
        days = self.form.cleaned_data if self.form.is_valid() else {}
        if days.get("first_day") and days.get("last_day") and days["first_day"] > days["last_day"]:
            self.form.add_error("last_day", _("It lies before the first day."))
        return bool(self.form.is_valid())

    def from_day(self, rows: QuerySet[Any], name: str, day: date) -> QuerySet[Any]:
        return rows.filter(**{f"{name}__gte": start_of(day)})

    def to_day(self, rows: QuerySet[Any], name: str, day: date) -> QuerySet[Any]:
        return rows.filter(**{f"{name}__lt": start_of(day + timedelta(days=1))})


class AlarmFilter(DaysFilter):
    first_day = day_filter("raised_at", _("From"), "from_day")
    last_day = day_filter("raised_at", _("To"), "to_day")
    site = site_filter("view__camera__site")
    camera = filters.CharFilter(
        "view__camera__name",
        method="named",
        label=_("Camera"),
        widget=forms.TextInput({"placeholder": _("Part of a name")}),
    )
    state = filters.ChoiceFilter(choices=State.choices, label=_("State"), empty_label=_("All"))
    reason = filters.ChoiceFilter(choices=Reason.choices, label=_("Rejected as"), empty_label=_("All"))
    since = filters.IsoDateTimeFilter("raised_at", "gte", validators=[plausible_day], widget=forms.HiddenInput)
    until = filters.IsoDateTimeFilter("raised_at", "lte", validators=[plausible_day], widget=forms.HiddenInput)
    view = filters.NumberFilter(widget=forms.HiddenInput, min_value=0, max_value=2**62, decimal_places=0)
    incident = filters.NumberFilter(widget=forms.HiddenInput, min_value=0, max_value=2**62, decimal_places=0)

    # As subqueries, so that the charts are still read from one index.
    def at(self, alarms: QuerySet[Alarm], name: str, site: Site) -> QuerySet[Alarm]:
        return alarms.filter(view__in=View.objects.filter(camera__site=site))

    def named(self, alarms: QuerySet[Alarm], name: str, camera: str) -> QuerySet[Alarm]:
        """The camera of that name; or, if there is none, all that have it in their names."""
        views = visible(self.request, View.objects.all())
        exact = views.filter(camera__name__iexact=camera)
        return alarms.filter(view__in=exact if exact.exists() else views.filter(camera__name__icontains=camera))
