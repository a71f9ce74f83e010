"""What someone who is limited to some sites may see. Every page, list, export and message is filtered here."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

Rows = TypeVar("Rows", bound=QuerySet[Any])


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

    def within(self, other: "Scope") -> "Scope":
        if self.sites is None or other.sites is None:
            return other if self.is_whole else self
        return Scope(self.sites & other.sites)

    def of(self, rows: Rows) -> Rows:
        """Each model says which rows belong to the sites, in its `site_filter`. One that has none is hidden."""
        if self.is_whole:
            return rows
        return rows.filter(rows.model.site_filter(self) if hasattr(rows.model, "site_filter") else Q(pk=None))

    def by_first_of(self, model: type[Model], *relations: str, otherwise: Q) -> Q:
        """A row goes by the first of these that it has. As a union, since with OR the database reads every row."""
        rows, parts = model._default_manager.values("pk"), []
        for name in relations:
            related: Any = model._meta.get_field(name).related_model
            parts.append(rows.filter(**{f"{name}__in": self.of(related._default_manager.all()).values("pk")}))
            rows = rows.filter(**{name: None})
        return Q(pk__in=rows.filter(otherwise).union(*parts, all=True))


EVERYWHERE, NOWHERE = Scope(), Scope(frozenset())
