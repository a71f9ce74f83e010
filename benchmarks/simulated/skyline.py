"""How often a skyline gives a calibration, and how far off that is.

    .venv/bin/python -m benchmarks.simulated.skyline [SEED]

Pictures are simulated, and matched with the terrain from a mast listed 15 m off and
5 m too high or low. Real frames from ../shared/data are then matched against that terrain, which they do not show.
"""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.skyline import WIDTH, find_skyline
from plumewatch.vision.geometry.skyline_fit import LEAST_SHARE, Horizon, Match, match_picture
from plumewatch.vision.imaging.arrays import Pixels, Plane
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.simulator.terrain import Lens, Terrain, place_of
from tests.support.scenes.weather import Conditions

DATA = Path(__file__).parents[3] / "shared" / "data"
MASTS, VIEWS_A_MAST, SIZE = 3, 6, (960, 540)
CASES = {
    "Clear": Conditions(),
    "Clear, field of view unknown": Conditions(),
    "Haze, 40 km": Conditions(visibility_m=40_000),
    "Haze, 15 km": Conditions(visibility_m=15_000),
    "Haze, 5 km": Conditions(visibility_m=5000),
    "Cloud in half the sky": Conditions(cloud=0.5),
    "Cloud on the ridges": Conditions(cloud_on_ridges=True),
    "Trees across 15%": Conditions(trees=0.15),
    "Trees across 60%": Conditions(trees=0.6),
    "Barrel distortion of 8%": Conditions(distortion=0.08),
    "Terrain that ends short of the skyline": Conditions(),
    "Another mast's terrain": Conditions(),
}


@dataclass
class Scene:
    lens: Lens
    picture: Pixels
    depth: Plane
    horizon: Horizon
    short_horizon: Horizon


def scenes(seed: int) -> Iterator[Scene]:
    terrain, rng = Terrain(seed), np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        short = terrain.write_geotiff(Path(folder) / "short.tif")
        with patch("plumewatch.vision.simulator.terrain.GEOTIFF_REACH_M", 48_000):
            whole = terrain.write_geotiff(Path(folder) / "whole.tif")
        for _ in range(MASTS):
            east, north, ground = terrain.summit_near(rng.uniform(-8000, 8000), rng.uniform(-8000, 8000), 1500)
            eye = east, north, ground + 40
            listed = place_of(eye).moved(rng.uniform(0, 360), 15), eye[2] + rng.choice([-5, 5])
            horizon, short_horizon = (Horizon.cast([file], *listed) for file in (whole, short))
            assert horizon
            assert short_horizon
            for azimuth in (rng.uniform(0, 360) + np.arange(VIEWS_A_MAST) * 360 / VIEWS_A_MAST) % 360:
                lens = Lens(eye, azimuth, rng.uniform(35, 85), SIZE, rng.uniform(-5, 1))
                yield Scene(lens, *terrain.render(lens), horizon, short_horizon)


def miss(match: Match, lens: Lens, conditions: Conditions) -> float:
    """The RMS error of bearings across the middle of the picture."""
    x, truth = np.linspace(0, 1, 21), Pose(lens.azimuth, lens.fov, SIZE[0] / SIZE[1], lens.tilt, conditions.roll)
    straight = 0.5 + (x - 0.5) * (1 + conditions.distortion * (2 * x - 1) ** 2) / (1 + conditions.distortion)
    return float(np.sqrt((turn(truth.direction(straight, 0.5)[0], match.pose.direction(x, 0.5)[0]) ** 2).mean()))


def simulated(views: list[Scene]) -> None:
    for name, weather in CASES.items():
        rng = np.random.default_rng(0)
        doubts, found, started = Counter[str](), [], time.process_time()
        for number, view in enumerate(views):
            conditions = replace(weather, roll=rng.uniform(-3, 3))
            image = Picture.from_bytes(encode_jpeg(conditions.apply(view.picture, view.depth, number), 80)).reduced(
                10**6
            )
            fov = None if "unknown" in name else view.lens.fov * rng.uniform(0.9, 1.1)
            horizon = views[number - VIEWS_A_MAST].horizon if "Another" in name else view.horizon
            horizon = view.short_horizon if "short" in name else horizon
            if isinstance(match := match_picture(image, horizon, fov), Match):
                off = abs(match.pose.tilt - view.lens.tilt), abs(match.pose.roll - conditions.roll)
                found.append((miss(match, view.lens, conditions), match.error, *off))
            else:
                doubts[match.value] += 1
        print(f"{name}: {len(found)} of {len(views)} offered; {dict(doubts)}", end="")
        print(f"; {(time.process_time() - started) / len(views):.1f} CPU s each", flush=True)
        if found:
            misses, errors, tilts, rolls = np.array(found).T
            print(f"  bearings off by {np.median(misses):.2f}°, at worst {misses.max():.2f}°;", end=" ")
            print(f"stated {np.median(errors):.2f}°, at most {(misses / errors).max():.1f} times over;", end=" ")
            print(f"tilt at worst {tilts.max():.2f}°, roll {rolls.max():.2f}°")


def real(horizons: list[Horizon]) -> None:
    """With no terrain to check it by, a skyline is compared with that of the camera's frame ten later."""
    folders = sorted(folder for folder in DATA.glob("figlib*/**/") if any(folder.glob("*.jpg")))
    found = steady = offered = tried = 0
    for folder in [*folders, *sorted(DATA.glob("clear/*/*/"))]:
        if not (files := sorted(folder.glob("*.jpg"))):
            continue
        at = len(files) // 4
        images = [np.asarray(cv2.imread(str(file))) for file in (files[at], files[at : at + 11][-1])]
        first, later = map(find_skyline, images)
        if folder in folders and first.share >= LEAST_SHARE:
            found += 1
            _, ours, theirs = np.intersect1d(first.x, later.x, return_indices=True)
            agreeing = (np.abs(first.y[ours] - later.y[theirs]) * WIDTH / first.aspect <= 1.5).sum()
            steady += agreeing >= 0.75 * len(first.x)
        for horizon, fov in zip(horizons, [90, 55], strict=False):
            offered, tried = offered + isinstance(match_picture(images[0], horizon, fov), Match), tried + 1
    print(f"Real frames: a skyline over half the width in {found} of {len(folders)} fire-tower sequences;")
    print(f"  in {steady}, three quarters of it is in the same place ten frames later")
    print(f"  matched with terrain that they do not show: {offered} offered of {tried}")


def main(seed: str = "21") -> None:
    views = list(scenes(int(seed)))
    simulated(views)
    real([view.horizon for view in views[::VIEWS_A_MAST]])


if __name__ == "__main__":
    main(*sys.argv[1:])
