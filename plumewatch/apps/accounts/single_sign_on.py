"""OpenID Connect. The provider says who someone is; whether they get in, and as what, is an admin's choice here."""

import functools
import logging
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

logger = logging.getLogger(__name__)

THEN = "after_single_sign_on"
PROVIDER_FAULTS = (AuthlibBaseError, JoseError, RequestException, KeyError, ValueError)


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
        claims = provider.authorize_access_token(request)["userinfo"]
    except PROVIDER_FAULTS as error:
        return _failed(request, error)
    if not (user := _user_for(claims)):
        fault = _("%(name)s has no account here, or the address is unverified. Ask an admin.")
        return turn_away(request, fault % {"name": claims.get(settings.OIDC_CLAIM) or claims["sub"]})
    return admit(request, user, request.session.pop(THEN, "/"))


def _user_for(claims: dict[str, Any]) -> User | None:
    """By name the first time, and by the provider's lasting id after that, since an address may pass to another."""
    subject, active = f"{claims['iss']} {claims['sub']}", User.objects.filter(is_active=True)
    if User.objects.filter(subject=subject).exists():
        return active.filter(subject=subject).first()
    name = str(claims.get(settings.OIDC_CLAIM) or "")
    if " " in name or (settings.OIDC_CLAIM == "email" and claims.get("email_verified") not in (True, "true")):
        return None
    if user := active.filter(username__iexact=name).exclude(subject__startswith=f"{claims['iss']} ").first():
        # From now on the provider alone decides, or someone whom it shuts out would still have a way in.
        user.subject = subject
        user.set_unusable_password()
        user.save()
    return user


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %r", error)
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
