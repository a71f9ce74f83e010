"""Brings Django up for a command, on a database that is ready to use."""

import gc
import logging
import os
import sqlite3
from contextlib import closing

import django
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.utils import timezone

from plumewatch.core.data_folder import private_file, setup_lock
from plumewatch.core.database import SCHEMA_LOCK
from plumewatch.core.errors import InputError
from plumewatch.core.files import replacing
from plumewatch.core.schema import need_installation, schema_of

logger = logging.getLogger(__name__)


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
    # What is imported lives as long as the process, so searching it for garbage only slows the start and the exit.
    gc.disable()
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"A setting in the environment is wrong: {error}") from error
    finally:
        gc.freeze()
        gc.enable()
    from plumewatch.platform.checks import TAG

    if faults := checks.run_checks(tags=[TAG]):
        raise InputError("\n".join(f"{fault.msg} {fault.hint}" for fault in faults))


def _migrate() -> None:
    """Processes that start together, on one machine or on several, take turns."""
    is_shared = connection.vendor == "postgresql"
    with setup_lock(settings.DATA_FOLDER), connection.cursor() as cursor:
        if is_shared:
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        if (schema := schema_of(connection)) == "older":
            if not is_shared and "django_migrations" in connection.introspection.table_names():
                _copy_database()
            call_command("migrate", verbosity=0, skip_checks=True)
        if is_shared:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])
    if schema == "newer":
        raise InputError("The database is from a newer release of Plumewatch. Upgrade this one.")


def _copy_database() -> None:
    """A migration cannot be undone, so this copy is the way back to the earlier release."""
    copy = settings.DATA_FOLDER / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    try:
        with replacing(copy) as partial, closing(sqlite3.connect(private_file(partial))) as target:
            connection.connection.backup(target)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"The database is not upgraded, since it cannot be copied to {copy}: {error}.") from error
    logger.warning("Upgrading the database. A copy of it as it was is %s", copy)
