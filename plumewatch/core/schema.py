"""Whether a database has the tables of this release."""

import functools
from typing import Literal

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from plumewatch.core.errors import InputError


def schema_of(database: BaseDatabaseWrapper) -> Literal["older", "current", "newer"]:
    applied, known = MigrationRecorder(database).applied_migrations().keys(), _migrations()
    return "newer" if applied - known else "older" if known - applied else "current"


@functools.cache
def _migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def need_installation() -> None:
    """For commands that would otherwise set up an empty one, and report on that."""
    if "django_migrations" not in connection.introspection.table_names():
        place = settings.DATA_FOLDER if connection.vendor == "sqlite" else "that database"
        raise InputError(f"There is no installation in {place}. Check PLUMEWATCH_DATA and DATABASE_URL.")
