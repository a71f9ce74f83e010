"""Copies every row from one database to another with the same schema, whichever kind each is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Progress
from plumewatch.core.schema import schema_of

ARCHIVE = "archive"
ROWS_AT_ONCE = 2000
LEFT_BEHIND = ("auth.", "contenttypes.", "sessions.", "axes.", "cluster.", "accounts.User_")
"""What `migrate` makes, and what means something only while an installation runs."""


def tables() -> list[type[Model]]:
    return [one for one in apps.get_models(include_auto_created=True) if not one._meta.label.startswith(LEFT_BEHIND)]


@contextmanager
def archive_at(file: Path) -> Iterator[None]:
    """Opens a SQLite file as the database `ARCHIVE`, and brings it up to this release's schema."""
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
    connections.settings[ARCHIVE] = connections.configure_settings({"default": options})["default"]
    try:
        if schema_of(connections[ARCHIVE]) == "newer":
            raise InputError("The backup is from a newer release of Plumewatch. Upgrade this one.")
        call_command("migrate", database=ARCHIVE, verbosity=0, skip_checks=True)
        yield
    finally:
        connections[ARCHIVE].close()
        del connections[ARCHIVE], connections.settings[ARCHIVE]


@contextmanager
def one_moment() -> Iterator[None]:
    """Reads of the live database all see one instant, and hold up no writer."""
    live = connections["default"]
    begin = "BEGIN ISOLATION LEVEL REPEATABLE READ" if live.vendor == "postgresql" else "BEGIN DEFERRED"
    with live.cursor() as cursor:
        cursor.execute(begin)
        _allow_pauses(live)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def copy_rows(
    rows_of: Callable[[type[Model]], QuerySet[Any]],
    target: str,
    progress: Progress,
    convert: Callable[[str, Any], Any] = lambda column, value: value,
) -> None:
    """All or nothing, in place of whatever `target` holds. `convert` is given each value with its column's name."""
    database, models = connections[target], tables()
    with transaction.atomic(target), database.cursor() as cursor:
        _allow_pauses(database)
        names = [model._meta.db_table for model in models]
        for statement in database.ops.sql_flush(no_style(), names, allow_cascade=True):
            cursor.execute(statement)
        done, total = 0, sum(rows_of(model).count() for model in models)
        for model in models:
            fields = model._meta.concrete_fields
            columns = ", ".join(database.ops.quote_name(str(field.column)) for field in fields)
            table = database.ops.quote_name(model._meta.db_table)
            insert = f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
            rows = rows_of(model).order_by().values_list(*(field.attname for field in fields)).iterator(ROWS_AT_ONCE)
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                prepared = [
                    [
                        one.get_db_prep_save(convert(one.name, value), database)
                        for one, value in zip(fields, row, strict=True)
                    ]
                    for row in batch
                ]
                cursor.executemany(insert, prepared)
                progress("Copying the database", done := done + len(batch), total)
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _allow_pauses(database: BaseDatabaseWrapper) -> None:
    """This transaction waits on the other database, for longer than the settings let one idle."""
    if database.vendor == "postgresql":
        with database.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
