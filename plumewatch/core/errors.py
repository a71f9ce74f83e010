"""Faults in what a user supplied. Each message names the cause and can be shown as it is."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    pass


class PictureError(InputError):
    pass


class PictureTooLargeError(PictureError):
    pass


class ModelError(InputError):
    pass


class ProcessDiedError(InputError):
    """Trying again may well work."""


def describe(error: "ValidationError") -> str:
    """The first fault in a JSON document, as `path.to.field: what is wrong`."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {first['msg']}" if place else first["msg"]


def legible(text: str) -> str:
    """Fit to store and to show. A file's name may hold bytes of no encoding, and a label control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "?", text)


class ConflictError(InputError):
    """Someone else got there first."""


class NeedsConfirmationError(ConflictError):
    """Raised only where a request has `ask_first`, as pages do. The page puts the question, and asks again without."""


class NotAllowedError(InputError):
    pass
