"""Where the commands that train and evaluate get their sequences: from files, or from a dataset version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from plumewatch.cli import output
from plumewatch.vision.errors import InputError

if TYPE_CHECKING:
    from plumewatch.vision.datasets.inputs import Distances
    from plumewatch.vision.labels.records import LabelledSequence

Paths = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Labelled footage, in any format that can be imported.")
]
Dataset = Annotated[str, typer.Option(metavar="VERSION", help="In place of paths: a version, such as v3 or latest.")]


@contextmanager
def labelled(paths: list[Path] | None, dataset: str) -> Iterator[tuple[list["LabelledSequence"], "Distances"]]:
    if bool(paths) == bool(dataset):
        raise InputError("Give either paths or --dataset.")
    if dataset:
        from plumewatch.platform.startup import start_django

        start_django()
        from plumewatch.apps.datasets.services import distances, find_version

        yield find_version(dataset).sequences(), distances
        return
    from plumewatch.vision.datasets.inputs import no_distances
    from plumewatch.vision.datasets.reading import read_dataset

    with TemporaryDirectory(prefix="plumewatch-") as scratch:
        read = (
            read_dataset(path, Path(scratch) / str(index), notify=output.warn) for index, path in enumerate(paths or ())
        )
        sequences = [one for found in read for one in found]
        if not any(frame.is_complete or frame.negatives for one in sequences for frame in one.frames):
            raise InputError("None of these frames is labelled.")
        yield sequences, no_distances
