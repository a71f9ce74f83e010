"""The ways in: a password, a login link or single sign-on. Each ends in `admit`, which may ask for a code."""

import time
from datetime import timedelta

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control, never_cache

from plumewatch.apps.accounts import services, two_step
from plumewatch.apps.accounts.models import LoginLink, User
from plumewatch.apps.accounts.sessions import BACKEND

CAME_BY_LINK, HALF_WAY = "came_by_link", "half_way"
CODE_DUE_WITHIN_S = 600
PROVIDER_ASKED_EVERY = timedelta(days=7)


class PasswordForm(AuthenticationForm):
    def clean_username(self) -> str:
        """One spelling for every case of a name, known or not, so that wrong passwords are counted together."""
        name: str = self.cleaned_data["username"]
        return user.username if (user := services.user_named(name)) else name.lower()


class PasswordLogin(LoginView):
    form_class = PasswordForm
    template_name = "accounts/login.html"

    def get_context_data(self, **given: object) -> dict[str, object]:
        return super().get_context_data(**given) | {"has_single_sign_on": bool(settings.OIDC_ISSUER)}

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return admit(self.request, form.get_user(), self.get_success_url())


@login_not_required
@never_cache
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Mail scanners and chat previews fetch links too, and must not use one up. They get a button to press."""
    is_a_person = request.method == "POST" or request.headers.get("Sec-Fetch-Mode") == "navigate"
    if not is_a_person and (link := LoginLink.usable(secret).filter(single_use=True).first()):
        return render(request, "accounts/link.html", {"person": link.user})
    if user := LoginLink.redeem(secret):
        return admit(request, user, "/", by_link=True)
    if request.user.is_authenticated:
        return redirect("console")
    return turn_away(request, _("That login link has expired, or was used or replaced. Ask an admin for a new one."))


def admit(request: HttpRequest, user: User, then: str, *, by_link: bool = False) -> HttpResponse:
    """No session is signed in until its code is given, so no page, call or socket can forget to ask."""
    if not (settings.REQUIRE_TOTP or two_step.is_on(user)):
        return _sign_in(request, user, then, by_link=by_link)
    request.session.cycle_key()
    request.session[HALF_WAY] = [user.pk, user.get_session_auth_hash(), time.time(), then, by_link]
    return redirect("login-code")


@login_not_required
@never_cache
@cache_control(no_transform=True)
def code(request: HttpRequest) -> HttpResponse:
    pk, password_mark, since, then, by_link = request.session.get(HALF_WAY, [0, "", 0, "/", False])
    user = User.objects.filter(pk=pk, is_active=True).first()
    if not user or user.get_session_auth_hash() != password_mark or time.time() - since > CODE_DUE_WITHIN_S:
        return turn_away(request, _("That took too long. Sign in again."))
    form = two_step.CodeForm(user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        del request.session[HALF_WAY]
        return _sign_in(request, user, then, by_link=by_link)
    return render(request, "accounts/code.html", {"form": form})


def turn_away(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect("login")


def _sign_in(request: HttpRequest, user: User, then: str, *, by_link: bool) -> HttpResponse:
    auth.login(request, user, BACKEND)
    request.session[CAME_BY_LINK] = by_link
    if user.subject:
        request.session.set_expiry(timezone.now() + PROVIDER_ASKED_EVERY)
    return HttpResponseRedirect(then)
