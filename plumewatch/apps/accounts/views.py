from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control, never_cache

from plumewatch.apps.accounts import services, two_step
from plumewatch.apps.accounts.login import CAME_BY_LINK
from plumewatch.apps.accounts.models import Authenticator, Role, Token, User
from plumewatch.apps.accounts.permissions import admins_only, person
from plumewatch.apps.audit.models import Action
from plumewatch.apps.audit.services import log_record
from plumewatch.apps.cameras.models import Site


def password(request: HttpRequest) -> HttpResponse:
    """Whoever came by a login link may have no old password to give."""
    user = person(request)
    if user.subject:
        messages.error(request, _("You sign in through your organisation, so you have no password here."))
        return redirect("console")
    needs_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    form = (PasswordChangeForm if needs_old else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        form.save()
        update_session_auth_hash(request, user)
        request.session.pop(CAME_BY_LINK, None)
        user.login_links.filter(single_use=True).delete()
        log_record(Action.CHANGED, user, user, f" ({_('password changed')})")
        messages.success(request, _("Your password is set."))
        return redirect("console")
    return render(request, "accounts/password.html", {"form": form})


@never_cache
@cache_control(no_transform=True)
def two_step_settings(request: HttpRequest) -> HttpResponse:
    user = person(request)
    was_on, form = two_step.is_on(user), two_step.CodeForm(user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "accounts/two_step.html", {"form": form})
    if was_on:
        services.end_two_step(user, by=user)
    else:
        log_record(Action.CHANGED, user, user, f" ({_('Two-step sign-in is on.')})")
    messages.success(request, _("Two-step sign-in is off.") if was_on else _("Two-step sign-in is on."))
    return redirect("console")


@admins_only
def people(request: HttpRequest) -> HttpResponse:
    has_app = Exists(Authenticator.objects.filter(user=OuterRef("pk"), confirmed=True))
    everyone = services.people().annotate(has_two_steps=has_app)
    context = {
        "people": everyone.prefetch_related("sites"),
        "sites": Site.objects.order_by("name"),
        "tokens": Token.objects.filter(revoked_at=None, camera=None).select_related("user").order_by("id"),
        "roles": Role.choices,
    }
    return render(request, "accounts/people.html", context)


@admins_only
def person_sites(request: HttpRequest, pk: int) -> HttpResponse:
    someone = get_object_or_404(User, pk=pk)
    context = {"person": someone, "sites": Site.objects.order_by("name"), "chosen_sites": set(someone.sites.all())}
    return render(request, "accounts/sites.html", context)
