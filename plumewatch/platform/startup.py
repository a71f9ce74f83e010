"""Brings Django up for a command, on a database that is ready to use."""

import os

import django
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from plumewatch.platform.data_folder import setup_lock
from plumewatch.vision.errors import InputError


def start_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "plumewatch.platform.settings"
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"A setting in the environment is wrong: {error}") from error
    from plumewatch.platform.checks import TAG

    if faults := checks.run_checks(tags=[TAG]):
        raise InputError("\n".join(f"{fault.msg} {fault.hint}" for fault in faults))
    try:
        _migrate()
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}") from error


def _migrate() -> None:
    with setup_lock(settings.DATA_FOLDER):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
