"""Who may use each address. A route that no app's routes.py has fails the tests."""

import re
from importlib import import_module
from pathlib import Path

from django.urls import get_resolver

from tests.support.roles import NOBODY, PEOPLE

# Each row has those who may read, those who may write, and the routes. `~` is `/api/v1/`, and `#` a record's id.
_TABLE = [
    row
    for file in sorted(Path(__file__).parents[1].glob("apps/*/routes.py"))
    for row in import_module(f"tests.apps.{file.parent.name}.routes").ROUTES
]
ALLOWED = {
    route.replace("~", "/api/v1/"): (readers, writers)
    for readers, writers, routes in _TABLE
    for route in routes.split()
}
SOCKETS = {"/api/v1/live/": PEOPLE, "/changes/": PEOPLE, "/": NOBODY}


def served(patterns=None, prefix="/"):
    """Each route that the server has, with its methods."""
    routes = {}
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<[^>]+>", "#", str(entry.pattern))
        if hasattr(entry, "url_patterns"):
            routes |= served(entry.url_patterns, route)
        else:
            view = getattr(entry, "callback", None)
            handled = getattr(view, "actions", None) or dir(getattr(view, "cls", None))
            routes[route] = [name for name in ("get", "post", "put", "patch", "delete") if name in handled] or ["get"]
    return routes
