"""Copies every row from one database to another with the same schema, whichever kind each is."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from celery.utils.functional import chunks
from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, CharField, FloatField, IntegerField, Model, QuerySet, TextField

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Progress
from plumewatch.core.schema import schema_of

ARCHIVE = "archive"
ROWS_AT_ONCE = 2000
ONLY_WHILE_RUNNING = ("sessions.", "axes.", "cluster.")
LEFT_BEHIND = (*ONLY_WHILE_RUNNING, "auth.", "contenttypes.", "accounts.User_")
"""With what `migrate` makes."""
PLAIN_FIELDS = (BooleanField, CharField, FloatField, IntegerField, TextField)
"""Either database takes their values as they were read, which spares most of the work."""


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


def clone_to(file: Path) -> None:
    """The live SQLite database at one instant, into an empty file. That is far quicker than row by row."""
    with connections["default"].cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(file)])
    with closing(sqlite3.connect(file)) as clone, clone:
        clone.execute("PRAGMA secure_delete=ON")
        for model in apps.get_models():
            if model._meta.label.startswith(ONLY_WHILE_RUNNING):
                clone.execute(f"DELETE FROM {model._meta.db_table}")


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
    encrypt_anew: Callable[[str], str] = lambda value: value,
) -> None:
    """All or nothing, in place of whatever `target` holds."""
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
            for batch in chunks(map(list, rows), ROWS_AT_ONCE):
                for index, field in enumerate(fields):
                    if field.name.startswith("encrypted_"):
                        for row in batch:
                            row[index] = row[index] and encrypt_anew(row[index])
                    elif not isinstance(getattr(field, "target_field", field), PLAIN_FIELDS):
                        for row in batch:
                            row[index] = field.get_db_prep_save(row[index], database)
                cursor.executemany(insert, batch)
                progress("Copying the database", done := done + len(batch), total)
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _allow_pauses(database: BaseDatabaseWrapper) -> None:
    """This transaction waits on the other database, for longer than the settings let one idle."""
    if database.vendor == "postgresql":
        with database.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
