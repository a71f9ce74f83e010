"""Brings Django up for a command, on a database that is ready to use."""

import os
from typing import Literal

import django
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from plumewatch.platform.data_folder import setup_lock
from plumewatch.platform.locks import SCHEMA_LOCK
from plumewatch.vision.errors import InputError


def start_django(*, must_exist: bool = False) -> None:
    load_settings()
    try:
        if must_exist:
            need_installation()
        _migrate()
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}") from error


def load_settings() -> None:
    """Without touching the database."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "plumewatch.platform.settings"
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"A setting in the environment is wrong: {error}") from error
    from plumewatch.platform.checks import TAG

    if faults := checks.run_checks(tags=[TAG]):
        raise InputError("\n".join(f"{fault.msg} {fault.hint}" for fault in faults))


def schema_of(database: BaseDatabaseWrapper) -> Literal["older", "current", "newer"]:
    executor = MigrationExecutor(database)
    graph = executor.loader.graph
    if executor.loader.applied_migrations.keys() - graph.nodes.keys():
        return "newer"
    return "older" if executor.migration_plan(graph.leaf_nodes()) else "current"


def need_installation() -> None:
    """For commands that would otherwise set up an empty one, and report on that."""
    if "django_migrations" not in connection.introspection.table_names():
        place = settings.DATA_FOLDER if connection.vendor == "sqlite" else "that database"
        raise InputError(f"There is no installation in {place}. Check PLUMEWATCH_DATA and DATABASE_URL.")


def _migrate() -> None:
    """Processes that start together, on one machine or on several, take turns."""
    is_shared = connection.vendor == "postgresql"
    with setup_lock(settings.DATA_FOLDER), connection.cursor() as cursor:
        if is_shared:
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        if (schema := schema_of(connection)) == "older":
            call_command("migrate", verbosity=0, skip_checks=True)
        if is_shared:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])
    if schema == "newer":
        raise InputError("The database is from a newer release of Plumewatch. Upgrade this one.")
