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
from plumewatch.apps.audit.services import log_changes, log_record
from plumewatch.apps.cameras.models import Camera, Site
from plumewatch.core.errors import InputError

LINK_LASTS = timedelta(hours=24)


@transaction.atomic
def create_user(*, name: str, role: str, sites: Sequence[Site] = (), by: User | None = None) -> User:
    """Without a password: the user sets one after following a login link."""
    if taken := user_named(name):
        raise InputError(f"There is already a user named '{taken}'.")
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


@transaction.atomic
def change_user(user: User, *, role: str | None = None, is_active: bool | None = None, by: User | None) -> None:
    """Disabling ends their sessions, login links and tokens for good, since any of those may have been stolen."""
    user.refresh_from_db(from_queryset=User.objects.select_for_update())
    before = _standing(user)
    if user.is_active and is_active is False:
        user.times_disabled += 1
        user.login_links.all().delete()
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(token, by=by)
    user.role, user.is_active = role or user.role, user.is_active if is_active is None else is_active
    user.save()
    log_changes(user, before, _standing(user), by)


@transaction.atomic
def limit_to(user: User, sites: Sequence[Site], *, by: User | None) -> None:
    """With no sites, the person sees them all."""
    if sites and user.is_admin:
        raise InputError(_("An admin sees every site. Give this person another role first."))
    before = _standing(user)
    user.sites.set(sites)
    log_changes(user, before, _standing(user), by)


def _standing(user: User) -> dict[str, object]:
    return {
        _("role"): user.role,
        _("account"): _("enabled") if user.is_active else _("disabled"),
        _("sites"): sorted(site.name for site in user.sites.all()) or _("all"),
    }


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


def user_named(name: str) -> User | None:
    """In any case. SQLite knows the case of no letter but A to Z, so the names are compared here."""
    # Both ways, or a look-alike such as the Kelvin sign would pass for K.
    wanted, names = (name.lower(), name.upper()), User.objects.order_by("id").values_list("username", flat=True)
    alike = [one for one in names if (one.lower(), one.upper()) == wanted]
    return User.objects.get(username=name if name in alike else alike[0]) if alike else None


def find_user(name: str) -> User:
    if user := user_named(name):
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


@transaction.atomic
def new_login_link(user: User, address: str, *, by: User | None) -> str:
    """Their earlier links stop working, since one may have gone to the wrong person."""
    _check_enabled(user)
    user.login_links.all().delete()
    log_record(Action.CHANGED, user, by, f" ({_('new login link')})")
    return login_link(user, address)


def _check_enabled(user: User) -> None:
    if not user.is_active:
        raise InputError(_("The user '%(name)s' is disabled.") % {"name": user})
