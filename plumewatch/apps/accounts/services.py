from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from plumewatch.apps.accounts.models import LoginLink, Role, User
from plumewatch.apps.cameras.models import Site
from plumewatch.vision.errors import InputError

LINK_LASTS = timedelta(hours=24)


@transaction.atomic
def create_user(*, name: str, role: str, sites: Sequence[Site] = ()) -> User:
    """Without a password: the user sets one after following a login link."""
    if User.objects.filter(username__iexact=name).exists():
        raise InputError(f"There is already a user named '{name}'.")
    user = User(username=name, role=role)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise InputError(f"'{name}': {error.messages[0]}") from error
    user.save()
    limit_to(user, sites)
    return user


def limit_to(user: User, sites: Sequence[Site]) -> None:
    """With no sites, the person sees them all."""
    if sites and user.is_admin:
        raise InputError(_("An admin sees every site. Give this person another role first."))
    user.sites.set(sites)


def find_user(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise InputError(f"There is no user named '{name}'. `plumewatch user list` shows them.")


def program_user(role: str) -> User:
    """Who a role's tokens act as. No person can take the name, since it has a space."""
    user, _is_new = User.objects.get_or_create(username=f"{role} token", defaults={"role": role, "password": "!"})
    if not user.is_active:
        raise InputError(f"The user '{user}' is disabled.")
    return user


def first_admin() -> User | None:
    """The admin of an installation that nobody can sign in to yet; None once an admin has a password."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    if any(admin.has_usable_password() or admin.subject for admin in admins):
        return None
    user, _is_new = User.objects.get_or_create(username="admin", defaults={"role": Role.ADMIN, "password": "!"})
    return user if user.is_active and user.is_admin else None


def login_link(user: User, address: str, *, single_use: bool = True) -> str:
    path = reverse("login-link", args=[LoginLink.issue(user, LINK_LASTS, single_use=single_use)])
    return (settings.PUBLIC_URL or address) + path
