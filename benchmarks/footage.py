"""1080p JPEGs to time on."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

from plumewatch.vision.simulator.network import simulated_network

SIZE, QUALITY, FIRST_S = (1920, 1080), 90, 1_784_000_000


def _views(folders: list[Path]) -> Iterator[Iterator[Image.Image]]:
    for view in sorted({file.parent for folder in folders for file in folder.rglob("*.jpg")}):
        yield (ImageOps.fit(Image.open(file).convert("RGB"), SIZE) for file in sorted(view.glob("*.jpg")))
    for simulated in [] if folders else simulated_network(SIZE):
        yield (Image.fromarray(simulated.picture(minute)[..., ::-1]) for minute in range(-40, 40))


def write_views(target: Path, folders: list[Path]) -> list[list[Path]]:
    """Each folder of pictures, brought to 1080p; with none, simulated views. Half of a view's frames have smoke."""
    views = []
    for number, pictures in enumerate(_views(folders)):
        (target / str(number)).mkdir(parents=True)
        views.append(files := [])
        for index, picture in enumerate(pictures):
            files.append(target / str(number) / f"{FIRST_S + 60 * index}.jpg")
            picture.save(files[-1], quality=QUALITY)
    return views


def link_views(target: Path, views: list[list[Path]], count: int, length: int) -> Path:
    """`count` views of `length` frames, a minute apart. Each goes to and fro through a view, from its own start."""
    for number, files in enumerate(islice(cycle(views), count)):
        (target / str(number)).mkdir(parents=True)
        start = number // len(views) * length
        for index, file in enumerate(islice(cycle(files + files[-2:0:-1]), start, start + length)):
            (target / str(number) / f"{FIRST_S + 60 * index}.jpg").hardlink_to(file)
    return target
