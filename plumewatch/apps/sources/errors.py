from django.utils.translation import gettext as _

from plumewatch.core.errors import InputError


class SourceError(InputError):
    """A camera cannot be reached or understood."""


class LoginError(SourceError):
    def __init__(self) -> None:
        super().__init__(_("The camera refused the user name or password."))
