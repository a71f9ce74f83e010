"""Answers an open page with the parts of it that a change touches, each rendered once for all who see it alike."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.gzip import re_accepts_gzip
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.text import compress_string

from plumewatch.apps.accounts.permissions import person
from plumewatch.apps.console.changes import Topic
from plumewatch.web.sharing import shared
from plumewatch.web.site_filter import scope_of

CHANGED, ACCESS = "Plumewatch-Changed", "Plumewatch-Access"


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

    touched = [part for part in (count, banners, *own) if not part.follows.isdisjoint(changed)]
    content, headers = "".join(map(rendered, touched)), {ACCESS: access_of(request)}
    if not re_accepts_gzip.search(request.headers.get("Accept-Encoding", "")):
        return HttpResponse(content, headers=headers)
    # What is shared holds nobody's secret, so it can be compressed once too.
    compressed = shared(request, content, lambda: compress_string(content.encode()))
    return HttpResponse(compressed, headers=headers | {"Content-Encoding": "gzip"})
