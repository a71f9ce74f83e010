"""Applies a person's scope to a request: to lists, to single records, and to records that a form names."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.filters import BaseFilterBackend
from rest_framework.request import Request

from plumewatch.core.scope import NOWHERE, Rows, Scope

Record = TypeVar("Record", bound=Model)


def scope_of(request: HttpRequest | Request) -> Scope:
    return getattr(request.user, "scope", NOWHERE)


def visible(request: HttpRequest | Request, rows: Rows) -> Rows:
    return scope_of(request).of(rows)


def visible_or_404(request: HttpRequest, rows: QuerySet[Record], **lookup: Any) -> Record:
    return get_object_or_404(visible(request, rows), **lookup)


class SiteFilter(BaseFilterBackend):
    def filter_queryset(self, request: Request, queryset: Rows, view: Any) -> Rows:
        return visible(request, queryset)


class Visible(serializers.PrimaryKeyRelatedField[Any]):
    """A record's id. One that the person may not see does not exist."""

    def get_queryset(self) -> QuerySet[Any]:
        rows, request = super().get_queryset(), self.context.get("request")
        assert rows is not None
        return visible(request, rows) if request else rows.none()

    def to_internal_value(self, data: Any) -> Any:
        try:
            return super().to_internal_value(data)
        except OverflowError:
            self.fail("does_not_exist", pk_value=data)
