"""Puts a change to a record into words: each field's old and new value, but never a secret's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from rest_framework import serializers

ENCRYPTED = "encrypted_"
SECRET_NAME = re.compile(r"password|secret|token|key|header|address|url|body|template")
LONGEST_VALUE = 200


@dataclass(frozen=True)
class Withheld:
    """Everyone may read the log, so it says only that this value changed."""

    value: object


def values_of(record: Model, serializer: serializers.Serializer[Any]) -> dict[str, object]:
    """What the serializer can change and show, and the record's encrypted columns, by their labels."""
    values: dict[str, object] = {}
    for name, field in serializer.fields.items():
        if field.read_only or field.write_only:
            continue
        try:
            value = field.get_attribute(record)
        except serializers.SkipField:
            continue
        if isinstance(field, serializers.RelatedField):
            value = getattr(record, str(field.source), value)
        # Whatever is limited to no sites holds at all of them.
        if name == "sites" and not value:
            value = _("all")
        is_secret = SECRET_NAME.search(name) or isinstance(value, dict)
        values[name.replace("_", " ")] = Withheld(repr(value)) if is_secret else in_words(value)
    for column in record._meta.concrete_fields:
        if column.name.startswith(ENCRYPTED):
            values[column.name.removeprefix(ENCRYPTED).replace("_", " ")] = Withheld(getattr(record, column.name))
    return values


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, float):
        return f"{round(value, 6):.12g}"
    if isinstance(value, list | set | QuerySet):
        value = ", ".join(sorted(map(in_words, value)))
    return _("not set") if value is None or value == "" else str(value)


def differences(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    """Such as `azimuth: 90 → 92.5; password changed`. Empty if nothing changed."""

    def short(value: object) -> str:
        return Truncator(in_words(value)).chars(LONGEST_VALUE)

    return "; ".join(
        _("%(field)s changed") % {"field": name}
        if isinstance(new, Withheld)
        else f"{name}: {short(before.get(name))} → {short(new)}"
        for name, new in after.items()
        if new != before.get(name)
    )
