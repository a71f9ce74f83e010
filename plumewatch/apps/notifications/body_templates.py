"""A webhook's body from an admin's template.

It is Jinja in its sandbox, without loops, calls, assignments or repetition. So the work grows only with the
template's length, and both that and the result are limited.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus
from xml.sax.saxutils import escape

from defusedxml import ElementTree
from django.utils.translation import gettext as _
from jinja2 import TemplateError, TemplateSyntaxError, Undefined, nodes, pass_context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from plumewatch.apps.notifications import example
from plumewatch.apps.notifications.models import BodyFormat
from plumewatch.core.errors import InputError

LONGEST_TEMPLATE, LONGEST_BODY = 10_000, 100_000
CONTENT_TYPES: dict[str, str] = {
    BodyFormat.JSON: "application/json",
    BodyFormat.XML: "application/xml; charset=utf-8",
    BodyFormat.FORM: "application/x-www-form-urlencoded",
    BodyFormat.TEXT: "text/plain; charset=utf-8",
}
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XML_ENTITIES = {'"': "&quot;", "'": "&apos;", "\n": "&#10;"}
_GAP = "\0"
_ALLOWED = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Getattr, nodes.Const, nodes.List, nodes.Filter, nodes.Concat),
    *(nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Test),
)


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


FILTERS: dict[str, Callable[..., object]] = {
    "default": lambda value, other: other if value is None or value == "" else value,
    "round": lambda value, digits=None: None if value is None else round(value, digits and min(max(digits, 0), 12)),
    "truncate": lambda value, length: _text(value)[:length],
    "upper": lambda value: _text(value).upper(),
    "lower": lambda value: _text(value).lower(),
    # Out of habit people add it, and values are already written as the format needs them.
    "tojson": lambda value: value,
}


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """A message about a camera has no incident, and so no `incident.latitude`."""
        return obj.get(attribute) if isinstance(obj, dict) else None


def check(template: str, body_format: str) -> None:
    """It must also work for a fire with no position, a phoned-in fire, and a notice."""
    bare = {"alarm": None, "incident": None, "picture_url": None}
    unknown = {
        "alarm": example.ALARM | dict.fromkeys(["score", "bearing", "bearing_error", "range_m", "acknowledged_by"]),
        "incident": example.INCIDENT | dict.fromkeys(["owner", "latitude", "longitude", "major_m", "dms", "utm"]),
    }
    render(template, body_format, example.MESSAGE)
    try:
        for changes in (unknown, {"alarm": None, "picture_url": None}, bare):
            render(template, body_format, example.MESSAGE | changes)
    except InputError as error:
        cause = _("It fails for a message that has no alarm or no position. %(cause)s") % {"cause": error}
        raise InputError(cause) from error


def render(template: str, body_format: str, message: Mapping[str, Any]) -> str:
    """Jinja leaves a gap for each value. It is filled as the format needs, so that a name can never become markup."""
    values: list[object] = []

    @pass_context
    def leave_gap(context: object, value: object) -> str:
        values.append(None if isinstance(value, Undefined) else value)
        if sum(len(one) for one in values if isinstance(one, str)) > LONGEST_BODY:
            raise _too_long()
        return _GAP

    environment = _Environment(finalize=leave_gap, trim_blocks=True, lstrip_blocks=True, optimized=False)
    environment.filters, environment.globals = dict(FILTERS), {}
    environment.tests = {"none": lambda value: value is None}
    try:
        parts = environment.from_string(_parse(environment, template)).render(message).split(_GAP)
        body = "".join(_filled(parts, values, body_format))
    except TemplateSyntaxError as error:
        raise _at_line(error.lineno, str(error.message)) from error
    except (RecursionError, SyntaxError, MemoryError) as error:
        raise InputError(_("It is nested too deeply.")) from error
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            _("A filter or a comparison got the wrong kind of value: %(cause)s") % {"cause": error}
        ) from error
    if len(body) > LONGEST_BODY:
        raise _too_long()
    _check_well_formed(body, body_format)
    return body


def _parse(environment: _Environment, template: str) -> nodes.Template:
    tree = environment.parse(template)
    for node in tree.find_all(nodes.Node):
        # Lists within lists, each turned into text, would double their quoting at every level.
        has_more_than_constants = isinstance(node, nodes.List) and not all(
            type(one) is nodes.Const for one in node.items
        )
        if not isinstance(node, _ALLOWED) or has_more_than_constants:
            raise _at_line(node.lineno, _("Only values, conditions and filters are allowed."))
        if isinstance(node, nodes.Filter) and node.name not in FILTERS:
            raise _at_line(node.lineno, _("The filters are %(names)s.") % {"names": ", ".join(FILTERS)})
        if isinstance(node, nodes.Name | nodes.Getattr) and _name(node) not in {*example.MESSAGE, *example.NAMES}:
            raise _at_line(node.lineno, _("There is no value “%(name)s”.") % {"name": _name(node)})
    return tree


def _name(node: nodes.Node) -> str:
    return f"{_name(node.node)}.{node.attr}" if isinstance(node, nodes.Getattr) else getattr(node, "name", "…")


def _filled(parts: list[str], values: list[object], body_format: str) -> Iterator[str]:
    is_in_quotes = False
    for part, value in zip(parts, values, strict=False):
        yield _fixed(part, body_format)
        if body_format == BodyFormat.JSON:
            is_in_quotes ^= re.sub(r"\\.", "", part).count('"') % 2 == 1
            written = json.dumps(_text(value) if is_in_quotes else value, ensure_ascii=False)
            yield written[1:-1] if is_in_quotes else written
        elif body_format == BodyFormat.XML:
            yield escape(NOT_XML.sub("", _text(value)), _XML_ENTITIES)
        else:
            yield quote_plus(_text(value)) if body_format == BodyFormat.FORM else _text(value)
    yield _fixed(parts[-1], body_format)


def _fixed(part: str, body_format: str) -> str:
    """A form's fields may be written one to a line."""
    return re.sub(r"\n *", "", part) if body_format == BodyFormat.FORM else part


def _check_well_formed(body: str, body_format: str) -> None:
    try:
        body.encode()
        if body_format == BodyFormat.JSON:
            json.loads(body)
        elif body_format == BodyFormat.XML:
            ElementTree.fromstring(body)
    except (ValueError, ElementTree.ParseError, RecursionError) as error:
        details = {"format": BodyFormat(body_format).label, "cause": error}
        raise InputError(_("The result is not valid %(format)s: %(cause)s") % details) from error


def _at_line(line: int, fault: str) -> InputError:
    return InputError(_("Line %(line)s: %(fault)s") % {"line": line, "fault": fault})


def _too_long() -> InputError:
    return InputError(_("The result is longer than %(most)s characters.") % {"most": LONGEST_BODY})
