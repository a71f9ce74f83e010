"""Every address. Pages only read; all that changes anything goes through the API."""

from importlib import import_module

from django.contrib.auth.decorators import login_required
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from plumewatch.web.unknown_fields import checked

# The urls.py of each has a `router` for its part of the API, `urlpatterns` for its other addresses, or both.
APPS = [
    "accounts",
    "alarms",
    "alarms.incidents",
    "alarms.suppression",
    "audit",
    "console",
    "curation",
    "datasets",
    "delivery",
    "detection",
    "edge",
    "editor",
    "fleet",
    "frames",
    "health",
    "jobs",
    "maps",
    "notifications",
    "operations",
    "registry",
    "sensitivity",
    "sources",
]
modules = [import_module(f"plumewatch.apps.{name}.urls") for name in APPS]
routers = [module.router for module in modules if hasattr(module, "router")]
api = [checked(route, takes_pictures=route.name == "frame-list") for router in routers for route in router.urls]
reference = SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="api_docs.html")

urlpatterns = [
    path("api/v1/", include((api, "api"))),
    *(checked(route) for module in modules for route in getattr(module, "urlpatterns", ())),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", login_required(reference), name="api-docs"),
]
