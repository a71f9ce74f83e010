"""Refuses a field that a route does not know, so that a misspelt setting or filter is never taken for done.

A route knows the fields that it declares for the OpenAPI schema.
"""

import functools
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

from django.http import QueryDict
from django.urls import URLPattern, URLResolver
from django.utils.translation import gettext as _
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.plumbing import ComponentRegistry
from rest_framework.exceptions import ValidationError
from rest_framework.generics import GenericAPIView
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer, SerializerMetaclass
from rest_framework.views import APIView

from plumewatch.core.errors import legible

FROM_PAGES = {"csrfmiddlewaretoken", "ask_first"}
MOST_NAMED, LONGEST_NAME = 20, 100

Faults = Iterator[tuple[str, str]]
# Kept, since a view holds its schema only for as long as the generator lives.
_generator: Any = SchemaGenerator()  # type: ignore[no-untyped-call]
# drf-spectacular loads its extensions on first use, and fails if two threads do so at once.
_reading_schema = threading.Lock()


class _Checked(APIView):
    route: Any
    takes_pictures: bool
    _ignored: list[str]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        faults = self._faults()
        self._ignored = list(faults)
        if faults and not self._must_go_through:
            # A record that this person may not see stays a 404.
            if isinstance(self, GenericAPIView) and self.queryset is not None and self.lookup_field in kwargs:
                self.get_object()
            raise ValidationError(faults)

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        is_done = response.status_code < 300 and isinstance(getattr(response, "data", None), dict)
        if is_done and self._ignored:
            response.data = {**response.data, "ignored_fields": self._ignored}
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def _must_go_through(self) -> bool:
        """Neither a camera nor a console that was left open over an upgrade can be told to leave a field out.

        Either may have a fire to report, so the answer only names what was ignored.
        """
        is_from_page = self.request.auth is None and "X-CSRFToken" in self.request.headers
        return is_from_page or (self.takes_pictures and self.request.method == "POST")

    def _faults(self) -> dict[str, list[str]]:
        request, method = self.request, str(self.request.method)
        faults: Faults = iter(())
        if method not in SAFE_METHODS and hasattr(self, method.lower()):
            faults = _in_body(request.data, body_of(type(self).route, method))
        elif method == "GET" and getattr(self, "action", None) == "list" and request.query_params:
            faults = _unknown(request.query_params, filters_of(type(self).route))
        return {legible(name[:LONGEST_NAME]): [fault] for name, fault in islice(faults, MOST_NAMED)}


def checked(route: URLPattern | URLResolver, *, takes_pictures: bool = False) -> URLPattern | URLResolver:
    """The same route, with the check. Pages come back as they are, and so do included routes, such as Pyronear's."""
    view: Any = route.callback
    if not isinstance(route, URLPattern) or not hasattr(view, "cls"):
        return route
    attributes = {"__module__": view.cls.__module__, "takes_pictures": takes_pictures}
    subclass: Any = type(view.cls.__name__, (view.cls, _Checked), attributes)
    subclass.route = subclass.as_view(*[view.actions] if hasattr(view, "actions") else [], **view.initkwargs)
    return URLPattern(route.pattern, subclass.route, route.default_args, route.name)


@functools.cache
def body_of(route: Any, method: str) -> Mapping[str, Any]:
    """The serializer fields of a view function's request, by name."""
    with _reading_schema:
        declared = _schema(route, method).get_request_serializer()
    serializer = declared() if isinstance(declared, SerializerMetaclass) else declared
    return dict(serializer.fields) if isinstance(serializer, Serializer) else {}


@functools.cache
def filters_of(route: Any) -> set[str]:
    with _reading_schema:
        operation = _schema(route, "GET").get_operation("/list/", "", "", "GET", ComponentRegistry())
    return {parameter["name"] for parameter in operation.get("parameters", ())} | {"format"}


def _schema(route: Any, method: str) -> Any:
    schema = _generator.create_view(route, method).schema
    schema.method = method
    return schema


def _in_body(data: object, fields: Mapping[str, Any]) -> Faults:
    """A program may send back all that a GET gave it. Read-only fields are refused only where they come alone."""
    if not isinstance(data, Mapping):
        return
    # A form spells the parts of a field as `points[0]x` or `place.x`.
    names = [re.split(r"[.\[]", name)[0] for name in data] if isinstance(data, QueryDict) else list(data)
    names = [name for name in names if name not in FROM_PAGES]
    yield from _unknown(names, fields)
    if all(name in fields and fields[name].read_only for name in names):
        yield from ((name, _("“%(name)s” cannot be changed here.") % {"name": name}) for name in names)
    for name in fields.keys() & data.keys():
        yield from _within(name, data[name], fields[name])


def _within(path: str, value: object, field: Any) -> Faults:
    if isinstance(value, list) and isinstance(getattr(field, "child", None), Serializer):
        for index, item in enumerate(value):
            yield from _within(f"{path}.{index}", item, field.child)
    elif isinstance(value, dict) and isinstance(field, Serializer) and not field.read_only:
        yield from ((f"{path}.{name}", fault) for name, fault in _in_body(value, dict(field.fields)))


def _unknown(names: Collection[str], known: Collection[str]) -> Faults:
    for name in names:
        if name not in known:
            shown = legible(name[:LONGEST_NAME])
            guesses = [_("Did you mean “%(name)s”?") % {"name": one} for one in get_close_matches(shown, known, 1)]
            yield name, " ".join([_("There is no field “%(name)s” here.") % {"name": shown}, *guesses])
