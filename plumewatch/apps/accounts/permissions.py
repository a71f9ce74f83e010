"""Who may do what."""

import functools
from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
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
        if getattr(view, "spans_all_sites", False) and not request.user.scope.is_whole:
            self.message = "This spans every site, and you are limited to some."
            return False
        self.message = f"The role '{request.user.role}' may not do this."
        if CAMERA in getattr(view, "writers", ()):
            self.message += " Use the camera's own token."
        return request.method in SAFE_METHODS or request.user.role in {Role.ADMIN, *getattr(view, "writers", ())}


class AdminsOnly(BasePermission):
    """For what others may not even read."""

    message = "Only an admin may do this."

    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.user, User) and request.user.is_admin


def person(request: HttpRequest | Request) -> User:
    """The signed-in user of a request that has passed the login check."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


Page = Callable[..., HttpResponse]


def _only(may: Callable[[User], bool], page: Page) -> Page:
    @functools.wraps(page)
    def guarded(request: HttpRequest, **arguments: object) -> HttpResponse:
        return page(request, **arguments) if may(person(request)) else render(request, "403.html", status=403)

    return guarded


admins_only = functools.partial(_only, lambda user: user.is_admin)
curators_only = functools.partial(_only, lambda user: user.may_curate)
network_curators_only = functools.partial(_only, lambda user: user.may_curate and user.scope.is_whole)
