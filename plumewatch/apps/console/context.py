import hashlib
from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from plumewatch.apps.cameras.models import Camera, Footage
from plumewatch.apps.operations.status import current_status
from plumewatch.web.site_filter import scope_of


def status(request: HttpRequest) -> dict[str, Any]:
    return {
        "status": SimpleLazyObject(lambda: current_status(scope_of(request))),
        "access": SimpleLazyObject(lambda: _access(request)),
    }


def _access(request: HttpRequest) -> str:
    """Who is signed in, with which role and sites. An open page loads itself afresh when this changes."""
    sites = scope_of(request).sites
    facts = request.user.pk, getattr(request.user, "role", None), None if sites is None else sorted(sites)
    return hashlib.blake2s(repr(facts).encode(), digest_size=8).hexdigest()


def footage(request: HttpRequest) -> dict[str, Any]:
    """Lets every page say so when some cameras are not live."""
    staged = Camera.objects.filter(archived_at=None).exclude(footage=Footage.LIVE)
    return {"staged_footage": staged.values_list("footage", flat=True).distinct()}
