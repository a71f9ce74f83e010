"""Needs no database, so that `scan` can read a camera list."""

import re


def plain_preset(preset: str) -> str:
    """Without leading zeros, so that 03 and 3 are one preset."""
    return re.sub(r"^0+(?=\d+$)", "", preset)
