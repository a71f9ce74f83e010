"""How well fires are placed, in simulation: the real detector's source point, through the real geometry.

    .venv/bin/python -m benchmarks.simulated.placing

The cameras' poses and the terrain are exact, so this is the error that the software adds, and no more.
"""

import math
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from plumewatch.vision.geometry.panorama import sight_from
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.geometry.triangulation import Sight, triangulate
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.pipeline import ViewState, step
from plumewatch.vision.simulator.network import SimulatedView, views_of_a_fire
from plumewatch.vision.simulator.terrain import Terrain, place_of

FIRES, RANGE_M, POSE_ERROR = 20, 10_000, 0.05


def sight_of(detector: Detector, view: SimulatedView, terrain_file: Path) -> Sight | None:
    state, lens = ViewState(), view.lens
    for minute in range(-5, 11):
        frame = Frame(Picture.from_pixels(view.picture(minute)), datetime.fromtimestamp(1e9 + 60 * minute, UTC))
        state, decision = step(detector, state, frame)
        if decision.sources:
            mast = place_of(lens.position)
            pose = Pose(lens.azimuth, lens.fov, lens.size[0] / lens.size[1], lens.tilt)
            return sight_from([terrain_file], mast, lens.position[2], pose, decision.sources[1], POSE_ERROR)
    return None


def errors() -> Iterator[tuple[float, float, float, float]]:
    """For each fire: metres off with two masts, whether the ellipse holds it, and each mast's share of range off."""
    detector, terrain = Detector(), Terrain(seed=4)
    with tempfile.TemporaryDirectory() as folder:
        file = terrain.write_geotiff(Path(folder) / "terrain.tif")
        for seed in range(FIRES):
            views = views_of_a_fire(terrain, RANGE_M, seed)
            fire, sights = place_of(views[0].fire), [sight_of(detector, view, file) for view in views]
            off_m = inside = math.nan
            if fix := triangulate([sight for sight in sights if sight]):
                bearing, off_m = fix.place.towards(fire)
                angle = math.radians(bearing - fix.heading)
                inside = off_m * math.hypot(math.cos(angle) / fix.major_m, math.sin(angle) / fix.minor_m) <= 1
            first, second = (
                abs(one.range_m / one.mast.towards(fire)[1] - 1) if one and one.range_m else math.nan for one in sights
            )
            yield off_m, inside, first, second


def main() -> None:
    table = np.array(list(errors()))
    crossed, ranged = table[:, 0], 100 * table[:, 2:].ravel()
    print(f"Two masts, {RANGE_M / 1000:g} km away: placed {np.isfinite(crossed).sum()} of {len(crossed)} fires,")
    print(f"  median {np.nanmedian(crossed):.0f} m off, worst {np.nanmax(crossed):.0f} m;", end=" ")
    print(f"{np.nansum(table[:, 1]):.0f} inside their ellipse")
    print(f"One mast with terrain: ranged {np.isfinite(ranged).sum()} of {len(ranged)} sightings,")
    print(f"  median {np.nanmedian(ranged):.1f}% off, worst {np.nanmax(ranged):.1f}%; {(ranged <= 5).sum()} within 5%")


if __name__ == "__main__":
    main()
