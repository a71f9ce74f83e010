"""A dataset version as a file, its hash, and how two of them differ."""

import gzip
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter
from pydantic_core import to_json

from plumewatch.vision.labels.records import LabelledFrame, LabelledSequence, Split


@dataclass(frozen=True)
class _File:
    format: Literal[1]
    sequences: tuple[LabelledSequence, ...]


_FILE = TypeAdapter(_File)


def encode(sequences: Sequence[LabelledSequence]) -> bytes:
    content = _FILE.dump_json(_File(1, tuple(sequences)), exclude={"sequences": {"__all__": {"place"}}}, warnings=False)
    return gzip.compress(content, compresslevel=1, mtime=0)


def decode(content: bytes) -> tuple[LabelledSequence, ...]:
    return _FILE.validate_json(gzip.decompress(content)).sequences


def digest_of(sequences: Sequence[LabelledSequence]) -> str:
    """Of the pictures, their times, labels and splits, and not of where they are stored or in what order."""
    parts = (
        to_json(
            [
                one.site,
                one.camera,
                one.fires,
                one.split,
                [(frame.digest, frame.at, frame.series, _labels(frame)) for frame in one.frames],
            ]
        )
        for one in sequences
    )
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(part).digest() for part in parts))).hexdigest()


def _labels(frame: LabelledFrame) -> object:
    return frame.truth, frame.by, frame.marks, [(one.box, one.cause) for one in frame.negatives]


@dataclass(frozen=True)
class Change:
    """To one sequence."""

    name: str
    site: str
    before: Split | None
    after: Split | None
    frames_added: int
    frames_removed: int
    frames_relabelled: int


def compare(old: Sequence[LabelledSequence], new: Sequence[LabelledSequence]) -> list[Change]:
    """Frames are matched by picture and time, so a sequence that has only grown is still the same one."""
    before, after = (
        {(one.site, frame.digest, frame.at): (one, frame) for one in version for frame in one.frames}
        for version in (old, new)
    )
    successors = {before[key][0].name: after[key][0].name for key in before.keys() & after.keys()}
    added = Counter(after[key][0].name for key in after.keys() - before.keys())
    removed = Counter(successors.get(name := before[key][0].name, name) for key in before.keys() - after.keys())
    relabelled = Counter(
        one.name for key, (one, frame) in after.items() if key in before and _labels(before[key][1]) != _labels(frame)
    )
    was, now = {successors.get(one.name, one.name): one for one in old}, {one.name: one for one in new}
    changes = []
    for name, one in sorted((was | now).items()):
        splits = was[name].split if name in was else None, now[name].split if name in now else None
        if added[name] or removed[name] or relabelled[name] or splits[0] is not splits[1]:
            changes.append(Change(name, one.site, *splits, added[name], removed[name], relabelled[name]))
    return changes
