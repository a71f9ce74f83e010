"""Who may do what."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from plumewatch.apps.accounts.models import Role, Token, User

CAMERA = "camera"


class ByRole(BasePermission):
    """Every role reads, and a camera reads nothing. Admins write, and so do those in a view's `writers`."""

    def has_permission(self, request: Request, view: object) -> bool:
        if isinstance(request.auth, Token) and request.auth.camera:
            self.message = "A camera's token may only upload frames."
            return request.method == "POST" and CAMERA in getattr(view, "writers", ())
        if not isinstance(request.user, User):
            return False
        self.message = f"The role '{request.user.role}' may not do this."
        return request.method in SAFE_METHODS or request.user.role in {Role.ADMIN, *getattr(view, "writers", ())}


def person(request: HttpRequest | Request) -> User:
    """The signed-in user of a request that has passed the login check."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user
