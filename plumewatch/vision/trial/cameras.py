"""The trial's cameras, and which of them a name in the log means."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

from plumewatch.vision.recordings.capture_time import days_in
from plumewatch.vision.recordings.sources import Source, is_named_for


def camera_names(sources: Sequence[Source]) -> dict[str, str]:
    """By the view's name. Each folder is a camera, unless a recorder keeps several in it at once."""
    crowded = {
        one.folders[0]
        for one in sources
        for other in sources
        if one is not other and one.folders[:1] == other.folders[:1] != () and _are_at_once(one, other)
    }
    return {one.name: one.folders[0] if one.folders and one.folders[0] not in crowded else one.name for one in sources}


def views_named(name: str, sources: Sequence[Source]) -> list[Source]:
    """Whatever its case, accents and punctuation. A folder's name comes first, and then what the files say."""
    wanted = _plain(name)
    matches = (
        [one for one in sources if one.folders and _plain(one.folders[0]) == wanted],
        [one for one in sources if wanted in map(_plain, _other_names(one))],
        # As in FIgLib, where a folder is named for a day, a fire and a camera.
        [one for one in sources if days_in(one.name) and is_named_for(one.name, f"_{name}")],
    )
    return next(filter(None, matches), []) if wanted else []


def _other_names(source: Source) -> list[str]:
    own = PurePosixPath(source.name)
    channel = re.sub(r"_\d\d$", "", source.label)
    return [source.name, own.name, own.stem, *source.folders, source.label, channel, source.files[0].parent.name]


def _are_at_once(one: Source, other: Source) -> bool:
    return max(one.span_s[0], other.span_s[0]) < min(one.span_s[1], other.span_s[1])


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
