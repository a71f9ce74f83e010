"""Checks on what people enter."""

import math
from collections.abc import Callable
from datetime import date

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator

from plumewatch.core.errors import InputError
from plumewatch.core.zones import find_zone

printable = RegexValidator(r"[\x00-\x1f\x7f]", "Control characters are not allowed.", inverse_match=True)


def finite(number: float) -> None:
    if not math.isfinite(number):
        raise ValidationError("Enter a number.")


def known_zone(name: str) -> None:
    try:
        find_zone(name)
    except InputError as error:
        raise ValidationError(str(error)) from error


def between(low: float, high: float) -> list[Callable[[float], None]]:
    return [finite, MinValueValidator(low), MaxValueValidator(high)]


def plausible_day(day: date) -> None:
    if not 1970 <= day.year <= 2200:
        raise ValidationError("Enter a year from 1970 to 2200.")
