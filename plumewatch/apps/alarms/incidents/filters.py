"""Narrows the incidents, alike for the API, the history of fires and the exports."""

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import rest_framework as filters

from plumewatch.apps.alarms.filters import DaysFilter, day_filter, site_filter
from plumewatch.apps.alarms.incidents.models import Incident, Stage
from plumewatch.apps.cameras.models import Site
from plumewatch.core.scope import Scope

FIRES = "fires"


class IncidentFilter(DaysFilter):
    first_day = day_filter("opened_at", _("From"), "from_day")
    last_day = day_filter("opened_at", _("To"), "to_day")
    site = site_filter("alarms__view__camera__site")
    state = filters.ChoiceFilter(
        choices=[(FIRES, _("All but false alarms")), *Stage.choices],
        method="in_state",
        label=_("State"),
        empty_label=_("All"),
    )
    reference = filters.CharFilter(lookup_expr="icontains", label=_("Dispatch reference"))

    def at(self, incidents: QuerySet[Incident], name: str, site: Site) -> QuerySet[Incident]:
        """Seen from the site, or phoned in near it."""
        return Scope(frozenset([site.pk])).of(incidents)

    def in_state(self, incidents: QuerySet[Incident], name: str, state: str) -> QuerySet[Incident]:
        if state == FIRES:
            return incidents.exclude(state__in=[Stage.DISMISSED, Stage.MERGED])
        return incidents.filter(state=state)

    @property
    def each_once(self) -> QuerySet[Incident]:
        """A merged incident is part of another, so it is left out unless it is asked for."""
        incidents: QuerySet[Incident] = self.qs
        return incidents if self.data.get("state") else incidents.exclude(state=Stage.MERGED)
