"""Which sequences a model may learn from, if it is to be tested on the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from plumewatch.core.errors import InputError
from plumewatch.vision.inference.manifest import Manifest
from plumewatch.vision.labels.records import LabelledSequence


@dataclass(frozen=True)
class Fold:
    kept: tuple[LabelledSequence, ...]
    held_out: tuple[LabelledSequence, ...]

    @classmethod
    def without(cls, sites: Collection[str], sequences: Sequence[LabelledSequence]) -> "Fold":
        """Other masts' views of the held-out fires are in neither part."""
        held_out = tuple(one for one in sequences if one.site in sites)
        fires = {fire for one in held_out for fire in one.fires}
        return cls(tuple(one for one in sequences if one.site not in sites and fires.isdisjoint(one.fires)), held_out)

    @property
    def sites(self) -> list[str]:
        """Those held out."""
        return sorted({one.site for one in self.held_out})

    @property
    def has_fires(self) -> bool:
        """On both sides. With no fire to find, the quietest threshold would win."""
        return all(any(frame.marks for one in part for frame in one.frames) for part in (self.kept, self.held_out))


def a_third_held_out(sequences: Sequence[LabelledSequence]) -> list[Fold]:
    """One fold, or none if no site with a fire can be spared."""
    burning = {one.site for one in sequences if any(frame.marks for frame in one.frames)}
    # Apart, or footage with no fire would be kept in the place of fires.
    with_fire, without = (
        Counter(one.site for one in sequences if (one.site in burning) is has) for has in (True, False)
    )
    fold = Fold.without(_a_third_of(with_fire) + _a_third_of(without), sequences)
    return [fold] if fold.has_fires else []


def _a_third_of(counts: Counter[str]) -> list[str]:
    sites = list[str]()
    for site in _largest_first(counts)[1::2]:
        if 3 * sum(counts[one] for one in sites) < counts.total():
            sites.append(site)
    return sites


def folds_by_site(sequences: Sequence[LabelledSequence], count: int) -> list[Fold]:
    """Each site is held out once, in folds of about equal size."""
    counts = Counter(one.site for one in sequences)
    if len(counts) < count:
        raise InputError(f"{count} folds need as many sites, and these sequences come from {len(counts)}.")
    groups = site_groups(sequences, count)
    folds = [Fold.without(group, sequences) for group in groups]
    if bare := next((group for group, fold in zip(groups, folds, strict=True) if not fold.has_fires), None):
        raise InputError(f"Holding out {', '.join(bare)} leaves no fire on one side. Try fewer folds.")
    return folds


def site_groups(sequences: Sequence[LabelledSequence], count: int) -> list[list[str]]:
    """At most `count`, with about as many sequences each."""
    counts, groups = Counter(one.site for one in sequences), [list[str]() for _ in range(count)]
    for site in _largest_first(counts):
        min(groups, key=lambda group: sum(counts[one] for one in group)).append(site)
    return [group for group in groups if group]


def held_out_by_model(
    models: Sequence[Path], sequences: Sequence[LabelledSequence], measured: Sequence[LabelledSequence] = ()
) -> dict[Path, list[LabelledSequence]]:
    """Each site goes to a model that has seen neither it nor its fires: of several, the one with the fewest frames.

    No model records the `measured` sites, so they go last, where they fall the same way every time.
    """
    manifests, held_out_sets = (
        {one: Manifest.read(one) for one in models},
        {one: list[LabelledSequence]() for one in models},
    )
    sites, taught = defaultdict(list), {one.site for one in sequences}
    for one in (*sequences, *measured):
        sites[one.site].append(one)
    able = {site: [one for one in models if not any(map(manifests[one].has_seen, own))] for site, own in sites.items()}
    for site in sorted(sites, key=lambda site: (site not in taught, len(able[site]), site)):
        if not able[site]:
            raise InputError(
                f"Every fold trained on the site {site} or on one of its fires, so none can be tested on it."
            )
        held_out_sets[min(able[site], key=lambda model: sum(len(one.frames) for one in held_out_sets[model]))] += sites[
            site
        ]
    return held_out_sets


def fold_folder(run: Path, number: int) -> Path:
    return run / "folds" / str(number)


def _largest_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda site: (-counts[site], site))
