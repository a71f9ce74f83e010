"""Which of a dataset's classes are smoke. A wrong guess teaches smoke as background, so few are made."""

import re

from plumewatch.core.errors import InputError
from plumewatch.core.progress import Notify

SMOKE = {"smoke", "smokes", "plume", "smoke plume", "wildfire smoke", "fumo", "humo", "fumée", "fumee", "rauch", "dim"}
NOT_SMOKE = {
    *("fire", "flame", "flames", "cloud", "clouds", "fog", "haze", "dust"),
    *("no smoke", "nosmoke", "not smoke", "non smoke", "clear", "background"),
}


def smoke_classes(labels: set[str], chosen: tuple[str, ...], notify: Notify) -> set[str]:
    listed, plain = ", ".join(f"'{label}'" for label in sorted(labels)[:20]), {one: _plain(one) for one in labels}
    if chosen:
        wanted = set(map(_plain, chosen))
        if labels and (absent := wanted - set(plain.values())):
            raise InputError(f"No label has the class '{min(absent)}'. They have {listed}.")
    elif len(labels) == 1 and re.fullmatch(r"\d*", min(labels)):
        wanted = set(plain.values())
    else:
        wanted = SMOKE & set(plain.values())
        if labels and (not wanted or set(plain.values()) - SMOKE - NOT_SMOKE):
            raise InputError(f"The labels have the classes {listed}. Say which of them are smoke.")
    smoke = {label for label in labels if plain[label] in wanted}
    if others := labels - smoke:
        notify(f"Left out, as not smoke: the classes {', '.join(sorted(others)[:20])}.")
    return smoke


def may_be_smoke(label: str) -> bool:
    return _plain(label) in SMOKE or bool(re.search(r"smoke|plume|fire\b|^$", _plain(label)))


def _plain(label: str) -> str:
    return " ".join(re.split(r"[\s_-]+", label.strip().lower()))
