"""For the queries that run most often. Django takes ten times as long to build one as the database to run it."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, ParamSpec, TypeVar, cast

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import FloatField, Model, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.query import (
    FlatValuesListIterable,
    ModelIterable,
    NamedValuesListIterable,
    get_related_populators,
)
from django.db.models.utils import create_namedtuple_class

Result = TypeVar("Result")
Values = ParamSpec("Values")
Plain = int | float | str | datetime
MOST_SHAPES = 256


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


def save_row(row: Model) -> None:
    """As `Model.save`, for a row with plain values."""
    row._prepare_related_fields_for_save("save")  # type: ignore[attr-defined]
    if row._state.adding:
        return insert_row(row)
    _, fields = _insertion(type(row))
    return update_rows(type(row), [(row.pk, {one.attname: getattr(row, one.attname) for one in fields})])


def prepared(build: Callable[Values, "QuerySet[Any, Result]"]) -> Callable[Values, list[Result]]:
    """Runs the query that a function describes, and builds its SQL only once.

    The function gets a stand-in for each number, text or time, and for each list of them, also within a named tuple.
    It may only pass those on to the query, and must not read the clock. Any other argument, such as None or a scope,
    makes a query of its own.
    """
    describe: Any = build
    compiled = lru_cache(MOST_SHAPES)(lambda shapes: _Compiled(describe(*map(_stand_in, shapes))))

    def run(*arguments: object) -> list[Result]:
        values: list[object] = []
        return compiled(tuple(_shape(one, values) for one in arguments)).rows(values)

    return cast("Callable[Values, list[Result]]", run)


class _Place(int):
    """Of a value, among those of a call."""


def _shape(argument: Any, values: list[object]) -> object:
    """Moves the argument's values to `values`, and leaves a range of their places."""
    if isinstance(argument, tuple):
        return cast("Any", argument)._make([_shape(one, values) for one in argument])
    if isinstance(argument, list):
        # A few lengths serve for all. Nothing equals NULL.
        given = argument + (argument[-1:] or [None]) * (2 ** (len(argument) - 1).bit_length() - len(argument))
    elif isinstance(argument, Plain) and not isinstance(argument, bool):
        given = [argument]
    else:
        return argument
    values += given
    return range(len(values) - len(given), len(values))


def _stand_in(shape: Any) -> object:
    if isinstance(shape, range):
        return RawSQL(", ".join(["%s"] * len(shape)), list(map(_Place, shape)), FloatField())
    return cast("Any", shape)._make(map(_stand_in, shape)) if isinstance(shape, tuple) else shape


class _Compiled:
    def __init__(self, rows: Any) -> None:
        self._compiler = compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self._sql, self._parameters = compiler.as_sql()
        except EmptyResultSet:
            self._sql = ""
        self._converters = compiler.get_converters([column for column, *_ in compiler.select])
        self._result: Callable[[Any], Any] = tuple
        if rows._iterable_class is ModelIterable:
            self._names = [compiler.select[index][0].target.attname for index in compiler.klass_info["select_fields"]]
            # The stubs describe a later Django.
            self._related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]
            self._result = self._instance
        elif rows._iterable_class is FlatValuesListIterable:
            self._result = itemgetter(0)
        elif rows._iterable_class is NamedValuesListIterable:
            self._result = create_namedtuple_class(*rows._fields)._make

    def rows(self, values: list[object]) -> list[Any]:
        if not self._sql:
            return []
        database = connections[DEFAULT_DB_ALIAS]
        given = list(map(database.ops.adapt_unknown_value, values))
        with database.cursor() as cursor:
            cursor.execute(self._sql, [given[one] if isinstance(one, _Place) else one for one in self._parameters])
            rows = cursor.fetchall()
        return list(map(self._result, self._compiler.apply_converters(rows, self._converters)))

    def _instance(self, row: Any) -> Any:
        instance = self._compiler.query.model.from_db(DEFAULT_DB_ALIAS, self._names, row[: len(self._names)])
        for relation in self._related:
            relation.populate(row, instance)
        return instance
