"""Answers an open page with the parts of it that a change touches, each rendered once for all who see it alike."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.html import format_html

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.console.changes import Topic
from plumewatch.web.sharing import shared
from plumewatch.web.site_filter import scope_of

CHANGED = "Plumewatch-Changed"


@dataclass(frozen=True)
class Part:
    """A template of live regions."""

    template: str
    follows: set[Topic]
    about: Hashable = None
    """All that it depends on, but for the reader's role, sites, language and time zone."""


def lazily(**makers: Callable[[], object]) -> dict[str, Any]:
    """A context that costs nothing until a template reads it."""
    return {name: cache(make) for name, make in makers.items()}


def access_of(request: HttpRequest) -> str:
    """Who is signed in, with which role and sites. An open page loads itself afresh when this changes."""
    sites = scope_of(request).sites
    facts = request.user.pk, getattr(request.user, "role", None), None if sites is None else sorted(sites)
    return hashlib.blake2s(repr(facts).encode(), digest_size=8).hexdigest()


def page_or_parts(request: HttpRequest, page: str, context: dict[str, Any], *own: Part) -> HttpResponse:
    if CHANGED not in request.headers:
        return render(request, page, context)
    user, changed = person(request), request.headers[CHANGED].split()
    reader = user.role, translation.get_language(), timezone.get_current_timezone_name()
    count = Part("parts/open_count.html", {Topic.RECORD})
    banners = Part("parts/banners.html", {Topic.STATUS}, user.has_usable_password() or bool(user.subject))

    def rendered(part: Part) -> str:
        name = part.template, part.about, reader
        return shared(request, name, lambda: render_to_string(part.template, context, request))

    touched = [rendered(part) for part in (count, banners, *own) if not part.follows.isdisjoint(changed)]
    return HttpResponse([format_html('<p data-access="{}"></p>', access_of(request)), *touched])
