"""Arithmetic on a sheet's stretches. Every result is in order, and none of its stretches overlap."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from plumewatch.vision.labels.sheets import CAUTION, Plume, Says, Stretch

Said = Stretch | None
"""None where nothing is said."""


def says_of(said: Said) -> Says:
    return said.says if said else Says.NOTHING


def more_cautious(first: Said, second: Said) -> Said:
    return second if CAUTION[says_of(second)] > CAUTION[says_of(first)] else first


def combine(choose: Callable[..., Said], *layers: Sequence[Stretch]) -> tuple[Stretch, ...]:
    """`choose` is given what each layer says of a moment, and picks what holds then."""
    edges = sorted({edge for layer in layers for one in layer for edge in (one.first, one.last + 1)})
    places = {edge: index for index, edge in enumerate(edges)}
    painted: list[list[Said]] = [[None] * len(edges) for _ in layers]
    for row, layer in zip(painted, layers, strict=True):
        for one in layer:
            start, end = places[one.first], places[one.last + 1]
            row[start:end] = [one] * (end - start)
    result: list[Stretch] = []
    for (first, end), *said in zip(pairwise(edges), *painted, strict=False):
        if not (chosen := choose(*said)) or chosen.says is Says.NOTHING:
            continue
        if result and result[-1] == replace(chosen, first=result[-1].first, last=first - 1):
            first = result.pop().first
        result.append(replace(chosen, first=first, last=end - 1))
    return tuple(result)


def round_plumes(stretches: Sequence[Stretch], plumes: Iterable[Plume]) -> tuple[Stretch, ...]:
    """With nothing clear where a plume shows. Otherwise deleting the plume would turn its smoke into background."""
    shown = [Stretch(first, last, Says.SMOKE) for plume in plumes for first, last in _spans(plume)]
    return combine(lambda said, plume: None if plume and says_of(said) is Says.CLEAR else said, stretches, shown)


def _spans(plume: Plume) -> Iterator[tuple[int, int]]:
    first = None
    for key in plume.keys:
        first = key.at if first is None else first
        if key.ends or key is plume.keys[-1]:
            yield first, key.at
            first = None
