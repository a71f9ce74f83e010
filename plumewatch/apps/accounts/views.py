from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from plumewatch.apps.accounts.models import LoginLink, Role, Token, User
from plumewatch.apps.accounts.permissions import admins_only, person

CAME_BY_LINK = "came_by_link"


@login_not_required
@never_cache
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := LoginLink.redeem(secret):
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        request.session[CAME_BY_LINK] = True
    elif not request.user.is_authenticated:
        messages.error(request, _("That login link has expired or was already used. Ask an admin for a new one."))
        return redirect("login")
    return redirect("console")


def password(request: HttpRequest) -> HttpResponse:
    """Whoever came by a login link may have no old password to give."""
    user = person(request)
    needs_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form = (PasswordChangeForm if needs_old else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, user)
        request.session.pop(CAME_BY_LINK, None)
        user.login_links.filter(single_use=True).delete()
        messages.success(request, _("Your password is set."))
        return redirect("console")
    return render(request, "accounts/password.html", {"form": form})


@admins_only
def people(request: HttpRequest) -> HttpResponse:
    context = {
        "people": User.objects.exclude(username__contains=" ").order_by("username"),
        "tokens": Token.objects.filter(revoked_at=None, camera=None).select_related("user").order_by("id"),
        "roles": Role.choices,
    }
    return render(request, "accounts/people.html", context)
