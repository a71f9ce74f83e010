"""Refusals that a service raises, for the API and the pages to word in their own way."""

from plumewatch.vision.errors import InputError


class ConflictError(InputError):
    """Someone else got there first."""


class NotAllowedError(InputError):
    pass
