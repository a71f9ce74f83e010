from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest


def page_of(request: HttpRequest, rows: QuerySet[Any], size: int, **annotations: Any) -> Page[Any]:
    """Keys are paged first, so that a late page of a long list joins no rows that it then skips."""
    page: Page[Any] = Paginator(rows.values_list("pk", flat=True), size).get_page(request.GET.get("page"))
    page.object_list = list(rows.filter(pk__in=list(page.object_list)).annotate(**annotations))
    return page


@dataclass(frozen=True)
class Excerpt:
    """The first rows of a list that has no pages, and how many there are in all."""

    rows: list[Any]
    total: int

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def left_out(self) -> int:
        return self.total - len(self.rows)


def excerpt_of(rows: QuerySet[Any], size: int) -> Excerpt:
    first = list(rows[:size])
    return Excerpt(first, rows.count() if len(first) == size else len(first))


def searched_for(request: HttpRequest) -> str:
    """PostgreSQL refuses a NUL."""
    return request.GET.get("q", "").replace("\0", "").strip()
