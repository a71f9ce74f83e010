"""Where the commands that train and evaluate get their sequences: from files, or from a dataset version."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.core.errors import InputError

if TYPE_CHECKING:
    from plumewatch.vision.datasets.inputs import Distances
    from plumewatch.vision.labels.records import LabelledSequence

Paths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Labelled footage, in any format that can be imported.")
]
Clear = Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Footage with no smoke, to learn from too.")]
Dataset = Annotated[str, typer.Option(metavar="VERSION", help="In place of paths: a version, such as v3 or latest.")]


@contextmanager
def labelled(
    paths: list[Path] | None, dataset: str, position: str = "", zone: str = "", pattern: str = ""
) -> Iterator[tuple[list["LabelledSequence"], "Distances"]]:
    if bool(paths) == bool(dataset):
        raise InputError("Give either paths or --dataset.")
    if dataset:
        from plumewatch.platform.startup import start_django

        start_django()
        from plumewatch.apps.datasets.services import distances, find_version

        yield find_version(dataset).sequences(), distances
        return
    from plumewatch.vision.datasets.inputs import no_distances

    with _read(paths or [], position, zone, pattern) as sequences:
        if not any(
            frame.is_complete or frame.has_smoke or frame.negatives for one in sequences for frame in one.frames
        ):
            raise InputError("None of these frames is labelled.")
        yield sequences, no_distances


@contextmanager
def smoke_free(paths: list[Path] | None) -> Iterator[list["LabelledSequence"]]:
    """Each folder or video is a site, but those whose names agree up to a hyphen are one, such as hill-1 and hill-2."""
    from plumewatch.vision.labels.records import Truth

    with _read(paths or []) as sequences:
        if smoking := next((one for one in sequences if one.onset_s is not None), None):
            raise InputError(f"{smoking.name} is labelled as having smoke.")
        names = [one.name.rpartition("/")[2] for one in sequences]
        stems = Counter(name.partition("-")[0] for name in names)
        yield [
            replace(
                one,
                site=stem if stems[stem := name.partition("-")[0]] > 1 else name,
                frames=tuple(frame._replace(truth=Truth.CLEAR) for frame in one.frames),
            )
            for one, name in zip(sequences, names, strict=True)
        ]


@contextmanager
def _read(
    paths: list[Path], position: str = "", zone: str = "", pattern: str = ""
) -> Iterator[list["LabelledSequence"]]:
    from plumewatch.cli.positions import Positions
    from plumewatch.vision.datasets.reader import Options, read_dataset

    positions = Positions.of(position, zone)
    with TemporaryDirectory(prefix="plumewatch-") as scratch:
        yield [
            replace(one, place=positions.place_of(path, one.camera or one.name))
            for index, path in enumerate(paths)
            for one in read_dataset(
                path, Path(scratch) / str(index), Options(zone=positions.zone_of(path), pattern=pattern), output.warn
            )
        ]
