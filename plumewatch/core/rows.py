"""For the few queries that every frame needs. Django takes ten times as long to build one as the database to run it."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet
from django.db.models.query import get_related_populators

Row = TypeVar("Row", bound=Model)


class Prepared(Generic[Row]):
    """A query whose SQL is built once. Each call gives text, numbers or times in place of those that it was built with.

    They go in the order of its `filter` calls, so give each call one condition.
    """

    def __init__(self, build: Callable[[], QuerySet[Row]]) -> None:
        self._build = build

    def __call__(self, *values: str | int | datetime) -> list[Row]:
        compiler, sql, names, related = self._compiled
        database = connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            cursor.execute(sql, [database.ops.adapt_unknown_value(one) for one in values])
            rows = cursor.fetchall()
        found = []
        for row in compiler.apply_converters(rows, self._converters):
            found.append(one := compiler.query.model.from_db(DEFAULT_DB_ALIAS, names, row[: len(names)]))
            for relation in related:
                relation.populate(row, one)
        return found

    @cached_property
    def _compiled(self) -> tuple[Any, str, list[str], list[Any]]:
        compiler: Any = self._build().query.get_compiler(DEFAULT_DB_ALIAS)
        sql, _ = compiler.as_sql()
        names = [compiler.select[index][0].target.attname for index in compiler.klass_info["select_fields"]]
        # The stubs describe a later Django.
        related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
        return compiler, sql, names, related

    @cached_property
    def _converters(self) -> Any:
        compiler = self._compiled[0]
        return compiler.get_converters([column for column, *_ in compiler.select])


def insert_row(row: Model) -> None:
    """For a new one, with plain values and a key that the database gives."""
    database, (sql, fields) = connections[DEFAULT_DB_ALIAS], _insertion(type(row))
    with database.cursor() as cursor:
        cursor.execute(sql, [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields])
        [(row.pk,)] = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _insertion(model: type[Model]) -> tuple[str, list[Any]]:
    meta, quoted = model._meta, connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns, marks = ", ".join(quoted(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {quoted(meta.db_table)} ({columns}) VALUES ({marks}) RETURNING {meta.pk.column}", fields


def update_rows(
    model: type[Model], rows: Collection[tuple[int, Mapping[str, Any]]], *, added: Collection[str] = ()
) -> None:
    """Each row is a key with plain values for the same fields. Those that are `added` count on from what is there."""
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], model._meta
    fields: dict[str, Any] = {name: meta.get_field(name) for name in next(iter(rows))[1]}
    quoted = database.ops.quote_name
    changes = ", ".join(
        ("{0} = {0} + %s" if name in added else "{0} = %s").format(quoted(field.column))
        for name, field in fields.items()
    )
    with database.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quoted(meta.db_table)} SET {changes} WHERE {quoted(str(meta.pk.column))} = %s",
            [
                [*(field.get_db_prep_save(values[name], database) for name, field in fields.items()), pk]
                for pk, values in rows
            ],
        )
