"""A place in decimal degrees, in degrees, minutes and seconds, and in UTM."""

import functools
import re

from pyproj import Transformer

from plumewatch.core.errors import InputError
from plumewatch.vision.geometry.earth import Place

BANDS = "CDEFGHJKLMNPQRSTUVWXX"
_NUMBER = r"\d+(?:[.,]\d+)?"
_ANGLE = (
    rf"([-+]?{_NUMBER})(?:[°º:\s]+({_NUMBER})(?:['\u2032\u2019:\s]+({_NUMBER}))?)?[°º'\u2032\u2019\"\u2033\u201d\s]*"
)
_LETTERS_AFTER = re.compile(rf"{_ANGLE}([NSEW])[\s,;/]*{_ANGLE}([NSEW])")
_LETTERS_BEFORE = re.compile(rf"([NSEW])\s*{_ANGLE}[,;/]?\s*([NSEW])\s*{_ANGLE}")
_DECIMAL = re.compile(rf"([-+]?{_NUMBER})°?(?:\s*[,;/]\s*|\s+)([-+]?{_NUMBER})°?")
_MINUTES = rf"([-+]?\d+)[°º:\s]+({_NUMBER})()['\u2032\u2019]?"
_SECONDS = rf"([-+]?\d+)[°º:\s]+(\d+)['\u2032\u2019:\s]+({_NUMBER})['\"\u2033\u201d]*"
# With no letter to part them, both angles must have as many numbers.
_SIGNED = [re.compile(rf"{angle}(?:\s*[,;/]\s*|\s+){angle}") for angle in (_MINUTES, _SECONDS)]
_ONE_ANGLE = re.compile(rf"([NSEW]?)\s*{_ANGLE}([NSEW]?)")
_UTM = re.compile(r"(\d{1,2})\s*([C-HJ-NP-X])\s+(0?\d{6}(?:[.,]\d+)?)\s*M?\s?E?[\s,]+(\d{1,8}(?:[.,]\d+)?)\s*M?\s?N?")


def decimal(place: Place) -> str:
    return f"{place.latitude:.5f}, {place.longitude:.5f}"


def dms(place: Place) -> str:
    def angle(degrees: float, letters: str) -> str:
        minutes, seconds = divmod(round(abs(degrees) * 3600), 60)
        return f"{minutes // 60}°{minutes % 60:02}'{seconds:02}\"{letters[degrees < 0]}"

    return f"{angle(place.latitude, 'NS')} {angle(place.longitude, 'EW')}"


def utm(place: Place) -> str:
    """With its latitude band, not a hemisphere letter. Empty near the poles, where there is no UTM."""
    if not -80 <= place.latitude <= 84:
        return ""
    zone, band = int((place.longitude + 180) // 6) % 60 + 1, BANDS[int((place.latitude + 80) // 8)]
    if band == "V" and 3 <= place.longitude < 6:
        zone = 32
    elif band == "X" and 0 <= place.longitude < 42:
        zone = 31 + 2 * int((place.longitude + 3) // 12)
    east, north = _projection(zone, band).transform(place.longitude, place.latitude)
    return f"{zone}{band} {round(east)} {round(north)}"


def parse_place(text: str) -> Place:
    """From decimal degrees, degrees and minutes, DMS or UTM. Without compass letters the latitude comes first."""
    plain = _plain(text).strip(" ()")
    if match := _UTM.fullmatch(plain):
        return _from_utm(int(match[1]), match[2], *(float(part.replace(",", ".")) for part in match.groups()[2:]))
    if match := _DECIMAL.fullmatch(plain):
        latitude, longitude = (float(part.replace(",", ".")) for part in match.groups())
    elif match := _LETTERS_AFTER.fullmatch(plain):
        latitude, longitude = _lettered({match[4]: match.groups()[:3], match[8]: match.groups()[4:7]})
    elif match := _LETTERS_BEFORE.fullmatch(plain):
        latitude, longitude = _lettered({match[1]: match.groups()[1:4], match[5]: match.groups()[5:]})
    elif match := _SIGNED[0].fullmatch(plain) or _SIGNED[1].fullmatch(plain):
        latitude, longitude = _degrees(match.groups()[:3]), _degrees(match.groups()[3:])
    else:
        examples = "40.1234, -7.5678 or 40 07.404, -7 34.068 or 40°07'24\"N 7°34'04\"W or 29T 622036 4442432"
        raise InputError(f"That is no position. Write {examples}.")
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise InputError("A latitude runs from -90 to 90, and a longitude from -180 to 180. The latitude comes first.")
    return Place(latitude, longitude)


def parse_coordinate(text: str, letters: str) -> float | None:
    """One half of a position, whose `letters` are NS or EW. None if it is no angle at all."""
    if not (match := _ONE_ANGLE.fullmatch(_plain(text))):
        return None
    if (letter := match[1] + match[5]) not in {"", *letters}:
        raise InputError(f"Its compass letter must be {' or '.join(letters)}.")
    return _degrees(match.groups()[1:4], letter)


def _plain(text: str) -> str:
    return text.strip().upper().replace("\u2212", "-")


def _degrees(parts: tuple[str | None, ...], letter: str = "") -> float:
    numbers = [abs(float(part.replace(",", "."))) for part in parts if part]
    # From the text, since -0 30 lies west of Greenwich too.
    has_minus = str(parts[0]).startswith("-")
    if letter and has_minus:
        raise InputError("With compass letters there is no minus sign.")
    if max(numbers[1:], default=0) >= 60 or not all(number.is_integer() for number in numbers[:-1]):
        raise InputError("Minutes and seconds stay below 60, and only an angle's last number has decimals.")
    degrees = sum(number / 60**place for place, number in enumerate(numbers))
    return -degrees if has_minus or letter in {"S", "W"} else degrees


def _lettered(angles: dict[str, tuple[str | None, ...]]) -> tuple[float, float]:
    by_axis = {letter in "NS": _degrees(parts, letter) for letter, parts in angles.items()}
    if len(by_axis) < 2:
        raise InputError("A position needs one of N and S, and one of E and W.")
    return by_axis[True], by_axis[False]


def _from_utm(zone: int, band: str, east: float, north: float) -> Place:
    if not 1 <= zone <= 60:
        raise InputError("A UTM zone runs from 1 to 60.")
    longitude, latitude = _projection(zone, band).transform(east, north, direction="INVERSE")
    south_edge = BANDS.index(band) * 8 - 80
    # "N" and "S" are bands too, so a hemisphere letter would quietly give another continent.
    if not south_edge - 0.1 <= latitude <= south_edge + (12.1 if band == "X" else 8.1):
        raise InputError(f"That northing is not in latitude band {band}. Give the band's letter, not the hemisphere's.")
    return Place(latitude, longitude)


@functools.cache
def _projection(zone: int, band: str) -> Transformer:
    return Transformer.from_crs(4326, (32600 if band >= "N" else 32700) + zone, always_xy=True)
