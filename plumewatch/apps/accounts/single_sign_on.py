"""OpenID Connect. The provider says who someone is; whether they get in, and as what, is an admin's choice here."""

import functools
import logging
from collections.abc import Mapping
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from joserfc.errors import JoseError
from requests import RequestException

from plumewatch.apps.accounts.login import admit, turn_away
from plumewatch.apps.accounts.models import User
from plumewatch.apps.accounts.services import user_named
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.core.errors import NotAllowedError

logger = logging.getLogger(__name__)

THEN = "after_single_sign_on"
PROVIDER_FAULTS = (AuthlibBaseError, JoseError, RequestException, KeyError, ValueError)
VERIFIED_BY = ("email_verified", "xms_edov")
"""Entra sends only the second. Without it, its `email` is whatever somebody typed into a directory."""


@login_not_required
@never_cache
def begin(request: HttpRequest) -> HttpResponse:
    provider, then = _provider(), request.GET.get("next", "")
    request.session[THEN] = then if url_has_allowed_host_and_scheme(then, None) else "/"
    try:
        response: HttpResponse = provider.authorize_redirect(request, settings.PUBLIC_URL + reverse("sso-return"))
    except PROVIDER_FAULTS as error:
        return _failed(request, error)
    return response


@login_not_required
@never_cache
def come_back(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    try:
        token = provider.authorize_access_token(request)
        subject = "{iss} {sub}".format_map(token["userinfo"])
        # By the provider's lasting id once that is known, since an address may pass to someone else.
        user = User.objects.filter(subject=subject).first() or _link(subject, _name_of(provider, token))
    except NotAllowedError as refusal:
        return turn_away(request, str(refusal))
    except PROVIDER_FAULTS as error:
        return _failed(request, error)
    if not user.is_active:
        return turn_away(request, _no_account(user.username))
    return admit(request, user, request.session.pop(THEN, "/"))


def _name_of(provider: Any, token: Mapping[str, Any]) -> str:
    """From the ID token, or else from UserInfo, which is where Okta and Authelia put it.

    The two are never merged: one's word that an address is verified says nothing of the other's address.
    """
    claims = id_token = token["userinfo"]
    if not _names_someone(claims) and provider.load_server_metadata().get("userinfo_endpoint"):
        claims = provider.userinfo(token=token)
        if claims.get("sub") != id_token["sub"]:
            raise ValueError("UserInfo is about someone other than the ID token.")
    if _names_someone(claims):
        return str(claims[settings.OIDC_CLAIM])
    logger.warning(
        "Single sign-on needs the claim %s, and with `email` one of %s as true. The provider sent: %s",
        *(settings.OIDC_CLAIM, " and ".join(VERIFIED_BY), sorted({*id_token, *claims})),
    )
    if address := claims.get(settings.OIDC_CLAIM) or id_token.get(settings.OIDC_CLAIM):
        refusal = _("Your organisation does not say that %(address)s is verified. Ask an admin.")
        raise NotAllowedError(refusal % {"address": address})
    raise NotAllowedError(_("Your organisation did not say who you are. Ask an admin."))


def _names_someone(claims: Mapping[str, Any]) -> bool:
    is_verified = any(claims.get(name) in (True, "true", "1") for name in VERIFIED_BY)
    return bool(claims.get(settings.OIDC_CLAIM)) and (is_verified or settings.OIDC_CLAIM != "email")


def _link(subject: str, name: str) -> User:
    """Ties the account of that name to the provider, at a person's first sign-on."""
    user, issuer = None if " " in name else user_named(name), subject.partition(" ")[0]
    if not user or not user.is_active or user.subject.startswith(f"{issuer} "):
        raise NotAllowedError(_no_account(name))
    # From now on the provider alone decides, or someone whom it shuts out would still have a way in.
    user.subject = subject
    user.set_unusable_password()
    user.save(update_fields=["subject", "password"])
    log_record(Action.CHANGED, user, user, f" ({_('first single sign-on')})")
    return user


def _no_account(name: str) -> str:
    return _("%(name)s has no account here, or it is disabled. Ask an admin.") % {"name": name}


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %s: %s", type(error).__name__, error)
    return turn_away(request, _("Single sign-on did not work. Try again, or ask an admin for a login link."))


def _provider() -> Any:
    if not settings.OIDC_ISSUER:
        raise Http404
    return _client(settings.OIDC_ISSUER)


@functools.cache
def _client(issuer: str) -> Any:
    return OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "default_timeout": 10},
    )
