"""What someone who is limited to some sites may see. Every page, list, export and message is narrowed here."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.apps import apps
from django.db.models import Exists, ExpressionWrapper, F, FloatField, Model, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Abs, Cos, Radians

from plumewatch.vision.geometry.earth import DEGREE_M, Place

Rows = TypeVar("Rows", bound=QuerySet[Any])

REACH_DEGREES = 40_000 / DEGREE_M
"""A phoned-in fire or a planned burn belongs to every site within about 40 km."""
BY_SITE = {"cameras.Site": "pk", "cameras.Camera": "site", "health.Notice": "site"}
BY_VIEW = {
    "cameras.View": "pk",
    "sequences.Frame": "view",
    "sequences.Sequence": "view",
    "alarms.Alarm": "view",
    "alarms.Verdict": "alarm__view",
    "curation.SpotCheck": "frame__view",
}
OF_NO_SITE = {"maps.Layer", "maps.TerrainFile"}


@dataclass(frozen=True)
class Scope:
    sites: frozenset[int] | None = None
    """None for all of them."""
    user_id: int | None = None

    @property
    def is_whole(self) -> bool:
        return self.sites is None

    def covers(self, site_id: int | None) -> bool:
        return self.sites is None or site_id in self.sites

    def reaches(self, place: Place) -> bool:
        return self.is_whole or self._sites_near(Value(place.latitude), Value(place.longitude)).exists()

    def within(self, other: "Scope") -> "Scope":
        if self.sites is None or other.sites is None:
            return other if self.is_whole else self
        return Scope(self.sites & other.sites)

    def of(self, rows: Rows) -> Rows:
        """A kind of record that is not provided for here is hidden altogether."""
        return rows if self.is_whole else rows.filter(self._condition(rows.model))

    def _condition(self, model: type[Model]) -> Q:
        label = model._meta.label
        if label in BY_SITE:
            return Q(**{f"{BY_SITE[label]}__in": self.sites})
        if label in BY_VIEW:
            return Q(**{f"{BY_VIEW[label]}__in": _all("cameras.View").filter(camera__site__in=self.sites).values("pk")})
        match label:
            case "incidents.Incident":
                seen_from_here = self.of(_all("alarms.Alarm")).exclude(incident=None).values("incident")
                is_ours = Q(pk__in=seen_from_here) | Q(merged_into__in=seen_from_here)
                return is_ours | Q(self._is_near() | Q(owner=self.user_id or 0), is_reported=True)
            case "quieting.Quiet":
                return self._through(model, Q(self._is_near()), view="cameras.View")
            case "audit.Entry":
                return self._through(
                    model, Q(user=self.user_id or 0), alarm="alarms.Alarm", incident="incidents.Incident"
                )
            case "notifications.Delivery":
                subjects = {"alarm": "alarms.Alarm", "incident": "incidents.Incident", "notice": "health.Notice"}
                return self._through(model, Q(pk=None), **subjects)
        return Q() if label in OF_NO_SITE else Q(pk=None)

    def _through(self, model: type[Model], otherwise: Q, **subjects: str) -> Q:
        """By the first of these that a record has. As a union, since with OR the database reads every row."""
        rows, parts = model._default_manager.values("pk"), []
        for field, label in subjects.items():
            parts.append(rows.filter(**{f"{field}__in": self.of(_all(label)).values("pk")}))
            rows = rows.filter(**{field: None})
        return Q(pk__in=rows.filter(otherwise).union(*parts, all=True))

    def _is_near(self) -> Exists:
        return Exists(self._sites_near(*(ExpressionWrapper(OuterRef(name), FloatField()) for name in Place._fields)))

    def _sites_near(self, latitude: Any, longitude: Any) -> QuerySet[Any]:
        north, east = Abs(F("latitude") - latitude), Abs(F("longitude") - longitude) * Cos(Radians("latitude"))
        sites: QuerySet[Any] = _all("cameras.Site").filter(pk__in=self.sites).alias(north=north, east=east)
        return sites.filter(north__lte=REACH_DEGREES, east__lte=REACH_DEGREES)


EVERYWHERE = Scope()


def _all(label: str) -> QuerySet[Any]:
    """By name, since nearly every app builds on this one."""
    model: type[Model] = apps.get_model(label)
    return model._default_manager.all()
