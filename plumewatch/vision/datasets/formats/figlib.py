"""What FIgLib's names say: `<date>_<fire>_<site>-<camera>/<unix time>_<seconds from the first smoke>.jpg`."""

import re
from pathlib import Path
from urllib.parse import unquote

FRAME_NAME = re.compile(r"(\d{9,10})_([+-]\d+)")
# The stricter pattern first, or a fire's own hyphen would be taken for a camera's.
FOLDER_NAMES = (
    re.compile(r"(?P<fire>\d{8}[_-].+)-(?P<camera>(?P<site>[^_-]+)-[nsew]{1,2}-mobo(-[cm])?)"),
    re.compile(r"(?P<fire>\d{8}[_-].+)_(?P<camera>(?P<site>[^_-]+)-[^_]+)"),
)
ANNOTATIONS = "annotations.json"
ZONE = "America/Los_Angeles"
"""HPWREN's cameras all stand in southern California."""


def is_after_onset(picture: Path) -> bool | None:
    """None for a name that is not FIgLib's."""
    named = FRAME_NAME.fullmatch(unquote(picture.stem))
    return None if named is None else int(named[2]) >= 0


def facts_of(folder_name: str) -> dict[str, object]:
    if not (named := next(filter(None, (pattern.fullmatch(folder_name) for pattern in FOLDER_NAMES)), None)):
        return {}
    camera = re.sub(r"-mobo$", "-mobo-c", named["camera"])
    return {"site": named["site"], "camera": camera, "fires": (named["fire"],)}
