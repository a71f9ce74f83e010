"""Splits by site. No site, camera, fire or picture may be on both sides of one."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import scipy

from plumewatch.core.errors import InputError
from plumewatch.vision.labels.records import LabelledSequence, Split

HELD_OUT_SHARE = 0.25


def assign(
    sequences: Sequence[LabelledSequence], chosen: Mapping[str, Split] | None, earlier: Mapping[str, Split]
) -> list[LabelledSequence]:
    """Sites go where they are `chosen` to. The others stay as `earlier`, or are shared out if they are new."""
    known, chosen = {name.lower(): one.site for one in sequences for name in one.site_names}, chosen or {}
    if unknown := sorted(name for name in chosen if name.lower() not in known):
        sites = ", ".join(sorted(set(known.values())))
        raise InputError(f"No labelled sequence is from the site '{unknown[0]}'. They are from {sites}.")
    by_site = _by_site(sequences, {known[name.lower()]: split for name, split in chosen.items()}, earlier)
    split = [replace(one, split=by_site[one.site]) for one in sequences]
    refuse_leaks(split)
    return split


def refuse_leaks(sequences: Sequence[LabelledSequence]) -> None:
    for shared, one, other in _ties(sequences):
        if one.split is not other.split:
            raise InputError(
                f"This split leaks {shared}: {one.name} ({one.site}) is in {one.split}, and {other.name} "
                f"({other.site}) is in {other.split}. Put them in one split, or leave one of them out."
            )


def _ties(sequences: Sequence[LabelledSequence]) -> Iterator[tuple[str, LabelledSequence, LabelledSequence]]:
    firsts: dict[tuple[str, str], LabelledSequence] = {}
    for one in sequences:
        named = [("the site", name) for name in one.site_names] + [("the fire", fire) for fire in one.fires]
        for kind, name in [*named, ("the camera", one.camera), *(("", frame.digest) for frame in one.frames)]:
            if name and (first := firsts.setdefault((kind, name.lower()), one)) is not one:
                yield f"{kind} {name}" if kind else "a picture", first, one


def _by_site(
    sequences: Sequence[LabelledSequence], chosen: Mapping[str, Split], earlier: Mapping[str, Split]
) -> dict[str, Split]:
    """Tied sites move together. New ones fill validation up to a quarter of the sequences, unless that was chosen."""
    sizes = Counter(one.site for one in sequences)
    tied = scipy.cluster.hierarchy.DisjointSet(sizes)
    for _, one, other in _ties(sequences):
        tied.merge(one.site, other.site)
    by_site: dict[str, Split] = {}
    new = []
    for group in tied.subsets():
        if group & chosen.keys():
            # A choice moves no other site unasked. If that parts them, it is refused as a leak.
            by_site |= {site: chosen.get(site) or earlier.get(site, Split.TRAIN) for site in group}
        elif before := [split for split in Split if any(earlier.get(site) is split for site in group)]:
            # Training comes first: a site that was ever trained on cannot show accuracy.
            by_site |= dict.fromkeys(group, before[0])
        elif Split.VAL in chosen.values():
            by_site |= dict.fromkeys(group, Split.TRAIN)
        else:
            new.append(group)
    for group in sorted(new, key=lambda group: hashlib.sha256(min(group).encode()).digest()):
        held, size = (
            sum(sizes[site] for site in by_site if by_site[site] is Split.VAL),
            sum(map(sizes.__getitem__, group)),
        )
        wanted = HELD_OUT_SHARE * len(sequences)
        is_nearer = abs(held + size - wanted) < abs(held - wanted) or (not held and 2 * size <= len(sequences))
        by_site |= dict.fromkeys(group, Split.VAL if is_nearer else Split.TRAIN)
    return by_site
