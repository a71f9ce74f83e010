"""A webhook's own headers. No message here repeats a value, which is usually a password."""

import json
import re
from typing import Any

from django.utils.translation import gettext as _

from plumewatch.core.errors import InputError

MOST_HEADERS, LONGEST = 20, 8000
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.ASCII)
_VALUE = re.compile(r"[ -~]+")
_RESERVED = re.compile("(?i)host|content-length|transfer-encoding|connection|webhook-(id|timestamp|signature)")


def parse_headers(given: object) -> dict[str, str]:
    """From an object of names and values, or from text with `Name: value` on each line."""
    if len(str(given)) > LONGEST:
        raise InputError(_("The limit is %(most)s characters in all.") % {"most": LONGEST})
    pairs = _pairs(given)
    if len(pairs) > MOST_HEADERS:
        raise InputError(_("The limit is %(most)s headers.") % {"most": MOST_HEADERS})
    headers: dict[str, str] = {}
    for number, (name, value) in enumerate(pairs, 1):
        if not (_NAME.fullmatch(name) and isinstance(value, str) and value.strip()):
            raise InputError(_("Header %(number)s is not in the form “Name: value”.") % {"number": number})
        if not _VALUE.fullmatch(value.strip()):
            raise InputError(_("The value of %(name)s must be one line of ASCII text.") % {"name": name})
        if _RESERVED.fullmatch(name):
            raise InputError(_("Plumewatch sets %(name)s itself.") % {"name": name})
        if name.lower() in map(str.lower, headers):
            raise InputError(_("%(name)s is given twice.") % {"name": name})
        headers[name] = value.strip()
    return headers


def _pairs(given: Any) -> list[tuple[str, object]]:
    if isinstance(given, str) and not given.lstrip().startswith("{"):
        lines = [line.partition(":") for line in given.splitlines() if line.strip()]
        return [(name.strip(), value) for name, _colon, value in lines]
    try:
        return list((json.loads(given) if isinstance(given, str) else given).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(_("Give “Name: value” on each line, or a JSON object of names and values.")) from error
