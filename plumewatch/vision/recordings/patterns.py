"""A user's own account of how files are named, such as `{camera}/%d%m%y/%H%M%S`."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from plumewatch.core.errors import InputError

MOST_CHARACTERS, MOST_WILDCARDS = 200, 4
CODES = {
    **dict.fromkeys("mdHI", r"\d\d?"),
    **dict.fromkeys("yMS", r"\d\d"),
    **dict.fromkeys("bB", r"[a-z]{3,9}"),
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "p": r"[ap]m",
    "z": r"Z|[+-]\d\d:?\d\d",
    "s": r"\d{9,10}",
}
"""Those of strftime."""


class Named(NamedTuple):
    time: datetime | None
    camera: str
    folder: Path
    """The file's, without the folders whose names hold a part of the time."""


class Pattern:
    def __init__(self, text: str) -> None:
        pieces = re.findall(r"%.?|\{\w*\}|.", text.strip().replace("\\", "/"))
        if len(text) > MOST_CHARACTERS or pieces.count("*") > MOST_WILDCARDS:
            raise InputError(f"A pattern may have {MOST_CHARACTERS} characters, and {MOST_WILDCARDS} of them *.")
        self._codes = codes = [piece[1:] for piece in pieces if piece[0] == "%" and piece != "%%"]
        unknown = [f"%{code}" for code in codes if code not in CODES]
        if unknown := unknown + [piece for piece in pieces if piece[-1] == "}" and piece != "{camera}"]:
            known = " ".join(f"%{code}" for code in "YymbdjHIpMSfzs")
            raise InputError(
                f"The pattern has {unknown[0]}, which is not known. It can have {{camera}}, * and {known}."
            )
        if not codes and "{camera}" not in pieces:
            raise InputError("The pattern needs {camera} or a time, as in {camera}_%Y%m%d_%H%M%S.")
        needs = {"year (%Y)": "Yys", "month (%m)": "mbBjs", "day (%d)": "djs", "hour (%H)": "HIs"}
        if codes and (lacks := [need for need, givers in needs.items() if not set(givers) & set(codes)]):
            raise InputError(f"The pattern lacks the {lacks[0]}. Put folders in it too, as in %Y-%m-%d/%H%M%S.")
        seen, parts = set[str](), []
        for piece in pieces:
            group = "camera" if piece == "{camera}" else piece[1:] if piece[1:] in CODES else ""
            part = CODES.get(group, "[^/]+?") if group else "[^/]*" if piece == "*" else re.escape(piece[-1])
            parts.append(f"(?P<{group}>{part})" if group and group not in seen else f"(?:{part})")
            seen.add(group)
        self._regex = re.compile(rf"(?:^|/){''.join(parts)}(?:\.\w+)?$", re.IGNORECASE)

    def read(self, file: Path) -> Named | None:
        """None unless the end of the path fits."""
        if not (match := self._regex.search(path := file.as_posix())):
            return None
        codes = list(dict.fromkeys(self._codes))
        try:
            time = datetime.fromtimestamp(int(match["s"]), UTC) if "s" in codes else None
            if codes and not time:
                spelt = " ".join(match[code] for code in codes)
                time = datetime.strptime(spelt, " ".join(f"%{code}" for code in codes))  # noqa: DTZ007
        except ValueError:
            return None
        timed = {path.count("/", 0, match.start(code)) for code in codes}
        folders = [part for depth, part in enumerate(path.split("/")[:-1]) if depth not in timed]
        return Named(time, match.groupdict().get("camera", ""), Path("/".join(folders) or "/"))
