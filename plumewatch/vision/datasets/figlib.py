"""What FIgLib's names say: `<date>_<fire>_<site>-<camera>/<unix time>_<seconds from the first smoke>.jpg`."""

import re
from pathlib import Path
from urllib.parse import unquote

FRAME_NAME = re.compile(r"(\d{9,10})_([+-]\d+)")
FOLDER_NAME = re.compile(r"(?P<fire>\d{8}[_-].+)_(?P<camera>(?P<site>[^_-]+)-[^_]+)")
ANNOTATIONS = "annotations.json"


def is_after_onset(picture: Path) -> bool | None:
    """None for a name that is not FIgLib's."""
    named = FRAME_NAME.fullmatch(unquote(picture.stem))
    return None if named is None else int(named[2]) >= 0


def facts_of(folder_name: str) -> dict[str, object]:
    if not (named := FOLDER_NAME.fullmatch(folder_name)):
        return {}
    camera = re.sub(r"-mobo$", "-mobo-c", named["camera"])
    return {"site": named["site"], "camera": camera, "fires": (named["fire"],)}
