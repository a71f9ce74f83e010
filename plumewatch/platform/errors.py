"""Refusals that a service raises, for the API and the pages to word in their own way."""

from django.db import InterfaceError, OperationalError

from plumewatch.vision.errors import InputError


class ConflictError(InputError):
    """Someone else got there first."""


class NotAllowedError(InputError):
    pass


DATABASE_AWAY = (OperationalError, InterfaceError)
"""Faults that say nothing of the work in hand."""
