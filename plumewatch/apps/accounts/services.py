from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from plumewatch.apps.accounts import two_step
from plumewatch.apps.accounts.models import LoginLink, Role, Token, User, digest_of
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.core.errors import InputError

LINK_LASTS = timedelta(hours=24)


@transaction.atomic
def create_user(*, name: str, role: str, sites: Sequence[Site] = (), by: User | None = None) -> User:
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
    log_record(Action.ADDED, user, by, f" ({user.role})")
    if sites:
        limit_to(user, sites, by=by)
    return user


def limit_to(user: User, sites: Sequence[Site], *, by: User | None) -> None:
    """With no sites, the person sees them all."""
    if sites and user.is_admin:
        raise InputError(_("An admin sees every site. Give this person another role first."))
    user.sites.set(sites)
    log_record(Action.CHANGED, user, by, f" ({', '.join(map(str, sites)) or _('All sites')})")


def end_two_step(user: User, *, by: User | None) -> None:
    two_step.turn_off(user)
    log_record(Action.CHANGED, user, by, f" ({_('Two-step sign-in is off.')})")


def issue_token(
    *, camera: Camera | None = None, role: str | None = None, user: User | None = None, by: User | None
) -> tuple[Token, str]:
    """With its secret."""
    if sum(map(bool, (camera, role, user))) != 1:
        raise InputError(_("Give one of a camera, a role and a user."))
    if user := program_user(role) if role else user:
        _check_enabled(user)
    secret = Token.issue(camera=camera, user=user)
    token = Token.objects.get(digest=digest_of(secret))
    log_record(Action.ADDED, token, by, f" ({camera or user})")
    return token, secret


def revoke_token(token: Token, *, by: User | None) -> None:
    token.revoked_at = token.revoked_at or timezone.now()
    token.save()
    log_record(Action.REMOVED, token, by)


def people() -> QuerySet[User]:
    """Everyone but the users that `program_user` makes."""
    return User.objects.exclude(username__contains=" ").order_by("username")


def find_user(name: str) -> User:
    if user := User.objects.filter(username__iexact=name).first():
        return user
    raise InputError(f"There is no user named '{name}'. `plumewatch user list` shows them.")


def program_user(role: str) -> User:
    """Who a role's tokens act as. No person can take the name, since it has a space."""
    return User.objects.get_or_create(username=f"{role} token", defaults={"role": role, "password": "!"})[0]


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


def new_login_link(user: User, address: str, *, by: User | None) -> str:
    _check_enabled(user)
    log_record(Action.CHANGED, user, by, f" ({_('login link')})")
    return login_link(user, address)


def _check_enabled(user: User) -> None:
    if not user.is_active:
        raise InputError(_("The user '%(name)s' is disabled.") % {"name": user})
