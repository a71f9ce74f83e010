"""Simulated sweeps of real footage, against fixed cameras: python -m benchmarks.sweeps FIGLIB_FOLDER [CASE...].

Four sequences of 90° make a panorama: two with their fires, opposite each other, and two from before their fires.
Everything goes through the installation in the environment, which should be an empty one.
"""

import functools
import json
import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from plumewatch.platform.startup import start_django
from plumewatch.vision.geometry.earth import turn
from plumewatch.vision.geometry.pinhole import Pose
from plumewatch.vision.imaging.pictures import encode_jpeg
from tests.support.footage import at
from tests.support.scenes.sweeps import Head, as_filmed, set_into, turning

FOV, SIZE, PER_TURN, MINUTES = 90, (640, 480), 6, range(-10, 12)
CLEAR_FROM_MINUTES_BEFORE, ON_PLUME_WITHIN = 25, 3
CASES = {
    "pan": (Head((640, 400), FOV), 0),
    "rough": (Head((640, 400), FOV, tilt=-3, barrel=0.04), 2),
    "no-pan": (Head((640, 400), FOV), None),
    "crops": (Head((640, 400), FOV, is_pinhole=False), 1),
}


class Quarter(NamedTuple):
    folder: Path
    azimuth: float
    has_fire: bool

    def file(self, minute: float) -> Path:
        second = 60 * (math.floor(minute) - (0 if self.has_fire else CLEAR_FROM_MINUTES_BEFORE))
        return min(self.folder.glob("*.jpg"), key=lambda file: abs(int(file.stem.split("_")[1]) - second))

    def picture(self, minute: float) -> np.ndarray:
        return cv2.resize(cv2.imread(str(self.file(minute))), SIZE, interpolation=cv2.INTER_AREA)

    def is_at(self, bearing: float) -> bool:
        """Whether its labelled smoke lies there, in its first boxed frames."""
        labels = json.loads((self.folder.parent / "annotations.json").read_text())
        widths = {one["id"]: one["width"] for one in labels["images"] if f"{self.folder.name}/" in one["file_name"]}
        boxes = [(one["bbox"], widths[one["image_id"]]) for one in labels["annotations"] if one["image_id"] in widths]
        sides = np.array([(x / width, (x + across) / width) for (x, _, across, _), width in boxes[:10]])
        angles = turn(bearing, Pose(self.azimuth, FOV, 4 / 3).direction(sides, 0.5)[0])
        return bool(boxes) and -90 < angles.min() <= ON_PLUME_WITHIN and -ON_PLUME_WITHIN <= angles.max() < 90


@functools.lru_cache(maxsize=1)
def panorama(quarters: tuple[Quarter, ...], minute: int) -> np.ndarray:
    whole = np.zeros((640, 2880, 3), np.uint8)
    for one in quarters:
        set_into(whole, one.picture(minute), one.azimuth, FOV, FOV / 2)
    return whole


def replay(quarters: tuple[Quarter, ...], case: str, seed: int) -> list[tuple[float, float | None]]:
    """The minute and the bearing of each alarm."""
    from plumewatch.apps.alarms.models import Alarm
    from plumewatch.apps.cameras.models import Site
    from plumewatch.apps.detection.services import process_views
    from plumewatch.apps.frames.intake import store_frame
    from plumewatch.apps.frames.services import pending_frames

    site, rng = Site.objects.create(name=f"{case} {seed} {time.time()}"), np.random.default_rng(seed)
    camera = site.cameras.create(name=site.name, fov=FOV)

    def send(image: np.ndarray, minute: float, **where: object) -> None:
        store_frame(camera=camera, content=encode_jpeg(image, 92), captured_at=at(minute), **where)
        while frame := pending_frames().first():
            process_views({frame.view_id: 0})

    if case == "fixed":
        for one in quarters:
            camera.views.create(preset=one.folder.name, azimuth=one.azimuth)
            for minute in MINUTES:
                send(one.picture(minute), minute, preset=one.folder.name)
    else:
        (head, error), stops = CASES[case], dict(turning(MINUTES, PER_TURN, seed))
        for minute, heading in stops.items():
            image = as_filmed(head.picture(panorama(quarters, math.floor(minute)), heading), rng, f"{minute:.2f}")
            send(image, minute, pan=None if error is None else heading + rng.normal(0, error))
            if error is None and minute == -1:
                # As an admin would.
                first = camera.views.get(preset="sector 1")
                first.azimuth = next(stops[one] for one in stops if at(one) == first.frames.earliest("id").captured_at)
                first.save()
    alarms = Alarm.objects.filter(view__camera=camera).order_by("opened_at")
    return [((one.opened_at - at(0)).total_seconds() / 60, one.bearing) for one in alarms]


def main(root: Path, cases: list[str]) -> None:
    folders = sorted(one for one in root.iterdir() if one.is_dir() and not one.name.endswith("-m"))
    for index in range(0, len(folders) - 1, 2):
        chosen = [folders[(index + step) % len(folders)] for step in (0, 2, 1, 3)]
        quarters = tuple(Quarter(one, (20 + 90 * place) % 360, not place % 2) for place, one in enumerate(chosen))
        for case in cases:
            started = time.process_time()
            alarms = replay(quarters, case, index)
            for fire in quarters[::2]:
                own = [one for one in alarms if one[0] >= 0 and one[1] is not None and fire.is_at(one[1])]
                alarms = [one for one in alarms if one not in own]
                rang = ", ".join(f"minute {minute:.1f} at {bearing}°" for minute, bearing in own) or "not found"
                print(f"{case:7} {fire.folder.name}: {rang}")
            print(f"{case:7} false alarms: {alarms}; {time.process_time() - started:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    start_django()
    main(Path(sys.argv[1]), sys.argv[2:] or ["fixed", *CASES])
