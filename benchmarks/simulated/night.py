"""Fits and measures the search for fire at night. Every fire here is drawn.

    .venv/bin/python -m benchmarks.simulated.night        measures the shipped weights
    .venv/bin/python -m benchmarks.simulated.night fit    writes them anew, from `clear/train` and drawings alone

Real nights are also played at a frame a minute. Their towns and clouds then change up to ten times too fast.
"""

import functools
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize

from plumewatch.vision.health.glows import WEIGHTS
from plumewatch.vision.health.lights import PIXELS, Lights, with_picture
from plumewatch.vision.health.night import Light
from plumewatch.vision.health.spots import Signs, Spot, find_spots
from plumewatch.vision.imaging.frames import Frame
from plumewatch.vision.imaging.pictures import Picture, encode_jpeg
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.pipeline import ViewState, step
from tests.support.scenes import nights

CLEAR = Path("../shared/data/clear")
GLARE_FROM = 170
HIDDEN, NETWORKS, DECAY, TILE = 20, 5, 1e-4, (400, 256)


class Night(NamedTuple):
    folder: str
    frames: slice
    land: tuple[float, float]
    """The rows in which fires are drawn, as fractions."""
    is_grey: bool = False

    def files(self) -> list[Path]:
        return sorted((CLEAR / self.folder).glob("*.jpg"))[self.frames]

    def pictures(self) -> list[np.ndarray]:
        return [Picture.from_file(file).reduced(PIXELS) for file in self.files()]


TRAIN = [
    Night("train/de-bilt", slice(0, 33), (0.4, 0.75), is_grey=True),
    Night("train/de-bilt", slice(104, 144), (0.4, 0.75), is_grey=True),
    Night("train/night-storm", slice(0, 40), (0.55, 0.85)),
]
MEASURE = [
    Night("measure/lake-garda", slice(0, 31), (0.5, 0.75), is_grey=True),
    Night("measure/lake-garda", slice(84, 160), (0.5, 0.75), is_grey=True),
    Night("measure/lake-garda", slice(218, 230), (0.5, 0.75), is_grey=True),
    Night("measure/tucson-dawn", slice(0, 16), (0.45, 0.7)),
]
DAYS_DIMMED = ["train/karlsruhe-1", "train/karlsruhe-2", "train/rain-shafts", "train/matterhorn-dusk"]
"""Their clouds stand in for moonlit ones."""


def spots_in(pictures: Iterable[np.ndarray], first: int, lights: Lights | None = None) -> Iterator[Spot]:
    """From the picture numbered `first`."""
    start_s = lights.latest.time_s + 60 if lights else 0
    for index, picture in enumerate(pictures):
        lights = with_picture(lights, Picture.from_pixels(picture), start_s + 60 * index)
        if index >= first:
            yield from find_spots(lights, picture)


def stretch_of(rng: np.random.Generator, clips: list[list[np.ndarray]], length: int) -> list[np.ndarray]:
    """A tile of a clip, forwards or backwards, at its own pace or slowed."""
    clip = clips[rng.integers(len(clips))][:: rng.choice([1, -1])]
    pace = min(rng.choice([0, 0.12, 0.3, 1]), (len(clip) - 2) / length)
    (height, width), start = clip[0].shape[:2], rng.uniform(0, len(clip) - 1 - pace * length)
    x, y = rng.integers(max(width - TILE[0], 1)), rng.integers((height - TILE[1]) // 2, height - TILE[1] + 1)
    tiles, is_held = [one[y : y + TILE[1], x : x + TILE[0]] for one in clip], rng.random() < 0.3
    times = (divmod(start + pace * index, 1) for index in range(length))
    shares = ((int(whole), 0 if is_held else part) for whole, part in times)
    return [cv2.addWeighted(tiles[index], 1 - part, tiles[index + 1], part, 0) for index, part in shares]


def examples(*, among_lights: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows of signs, and whether each is of a fire. Those `among_lights` are all drawn into real nights."""
    rng, real = np.random.default_rng(int(among_lights)), [one.pictures() for one in TRAIN]
    dimmed = [[one // 2 for one in Night(name, slice(0, 40), (0, 1)).pictures()] for name in DAYS_DIMMED]
    clips, fires, others = [*real, *real, *dimmed[1:], *[[nights.valley()] * 30] * 4], list[Signs](), list[Signs]()
    clips = real if among_lights else clips
    for clip in [] if among_lights else real + dimmed:
        for order in (clip, clip[::-1], clip[::2], clip[::-3]) if any(clip is one for one in real) else (clip,):
            others += [one.signs for one in spots_in(order, 0)]
    for turn in range(170):
        before = rng.choice([2, 5, 9])
        scenes, film = stretch_of(rng, clips, before + 11), {"is_grey": rng.random() < 0.5, "noise": rng.uniform(0, 4)}
        lights = None
        for index, scene in enumerate(scenes[:before]):
            lights = with_picture(lights, Picture.from_pixels(nights.filmed(scene, None, -index, **film)), 60 * index)
        height, width = scenes[0].shape[:2]
        kinds = [nights.NUISANCES[(2 * turn + extra) % len(nights.NUISANCES)] for extra in (0, 1)]
        kinds = [nights.warming_lamp] if among_lights else kinds
        for kind in [nights.Fire.any] * 5 + kinds + [rng.choice([nights.moon, nights.moonrise, nights.town])]:
            x, y = rng.uniform(0.1, 0.9, 2) * (width, height)
            draw, late = kind(rng, x, y), rng.choice([0, rng.random()])
            is_fire = isinstance(draw, nights.Fire)
            minutes = range(6 if is_fire and rng.random() < 0.85 else 11)
            pictures = (nights.filmed(scenes[before + one], draw, one + late, **film) for one in minutes)
            for spot in spots_in(pictures, 3 if is_fire else 2, lights):
                if not is_fire:
                    others.append(spot.signs)
                elif spot.box.grown(0.01, 0.02).holds(x / width, y / height) and spot.since_s >= 60 * before:
                    fires.append(spot.signs)
    return np.array(fires + others, float), np.arange(len(fires) + len(others)) < len(fires)


def fit(signs: np.ndarray, is_fire: np.ndarray) -> dict[str, np.ndarray]:
    """Several small networks, side by side as one, which gives the mean of their log-odds."""
    mean, spread = signs.mean(axis=0), signs.std(axis=0)
    rows = np.c_[(signs - mean) / spread, np.ones(len(signs))].astype(np.float32)
    shares, split = np.where(is_fire, 0.5 / is_fire.sum(), 0.5 / (~is_fire).sum()), rows.shape[1] * HIDDEN

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, output = np.tanh(rows @ flat[:split].reshape(-1, HIDDEN).astype(np.float32)), flat[split:-1]
        odds = hidden @ output + flat[-1]
        errors = shares * (0.5 + 0.5 * np.tanh(odds / 2) - is_fire)
        inner = rows.T @ (np.outer(errors, output) * (1 - hidden**2)).astype(np.float32)
        slope = np.r_[inner.ravel(), errors @ hidden, errors.sum()] + 2 * DECAY * flat
        return shares @ np.logaddexp(0, np.where(is_fire, -odds, odds)) + DECAY * flat @ flat, slope

    starts = np.random.default_rng(0).normal(0, 0.2, (NETWORKS, split + HIDDEN + 1))
    fits = np.array([minimize(loss, one, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x for one in starts])
    inner = np.hstack([one[:split].reshape(-1, HIDDEN) for one in fits])
    last = {"output": fits[:, split:-1].ravel() / NETWORKS, "offset": fits[:, -1].mean()}
    return {"mean": mean, "spread": spread, "hidden": inner[:-1], "bias": inner[-1], **last}


def alarms_in(pictures: Iterable[Picture], times: Iterable[float], state: ViewState) -> tuple[ViewState, list]:
    """With the time and the box of each. Only glows are searched for."""
    opened = []
    for picture, time_s in zip(pictures, times, strict=False):
        state, decision = step(
            detector(), state, Frame(picture, datetime.fromtimestamp(time_s, UTC)), light=Light.NIGHT
        )
        opened += [(time_s, one.box) for one in decision.opened]
    return state, opened


@functools.cache
def detector() -> Detector:
    return Detector()


def as_sent(pixels: np.ndarray) -> Picture:
    return Picture.from_bytes(encode_jpeg(pixels, 85))


def measure_real_nights() -> None:
    for night in TRAIN + MEASURE:
        pictures, stamps = list(map(Picture.from_pixels, night.pictures())), [int(one.stem) for one in night.files()]
        at_own_pace = alarms_in(pictures, stamps, ViewState())[1] if stamps[-1] > 10**9 else None
        sped_up = alarms_in(pictures, count(0, 60), ViewState())[1]
        own = "no times" if at_own_pace is None else len(at_own_pace)
        print(f"{night.folder}, {len(pictures)} frames. False alarms: {own}; at a frame a minute: {len(sped_up)}")


def measure_fires(rng: np.random.Generator, night: Night, stretches: int) -> None:
    """Half in frames blended to a frame a minute, and half in the frames as they come."""
    clip, rang = night.pictures(), defaultdict[str, list[bool]](list)
    height, width = clip[0].shape[:2]
    for turn in range(stretches):
        pace = 1 if turn % 2 else 0.12
        start = rng.uniform(0, len(clip) - 1 - 14 * pace) // 1
        times = (divmod(start + pace * index, 1) for index in range(15))
        scenes = [cv2.addWeighted(clip[int(at)], 1 - part, clip[int(at) + 1], part, 0) for at, part in times]
        before = (as_sent(nights.filmed(one, None, index - 9)) for index, one in enumerate(scenes[:9]))
        state, _ = alarms_in(before, count(0, 60), ViewState())
        for _ in range(5):
            x, y = rng.uniform(0.05, 0.95), rng.uniform(*night.land)
            fire = nights.Fire.any(rng, x * width, y * height)
            burning = (nights.filmed(one, fire, index, is_grey=night.is_grey) for index, one in enumerate(scenes[9:]))
            _, opened = alarms_in(map(as_sent, burning), count(9 * 60, 60), state)
            is_in_glare = cv2.getRectSubPix(scenes[9], (31, 31), (x * width, y * height)).mean() >= GLARE_FROM
            where = "in a lamp's glare" if is_in_glare else "behind a ridge" if fire.is_hidden else "in view"
            rang[where].append(any(box.grown(0.02, 0.03).holds(x, y) for _, box in opened))
    counts = ", ".join(f"{sum(each)} of {len(each)} {where}" for where, each in sorted(rang.items()))
    print(f"{night.folder}: rang within 5 minutes: {counts}")


def measure_drawn(rng: np.random.Generator) -> None:
    scene, minutes = nights.valley(), range(-4, 12)
    for kind in nights.NUISANCES:
        rang = 0
        for turn in range(10):
            draw = kind(rng, rng.uniform(150, 500), rng.uniform(100, 220))
            pictures = (as_sent(nights.filmed(scene, draw, one, is_grey=bool(turn % 2))) for one in minutes)
            rang += bool(alarms_in(pictures, count(0, 60), ViewState())[1])
        print(f"{kind.__name__}: {rang} of 10 rang")
    rang = 0
    for _ in range(30):
        fire = replace(nights.Fire.any(rng, *rng.uniform((20, 110), (300, 240))), is_hidden=False)
        pictures = (Picture.from_bytes(nights.thermal(fire, one)) for one in range(-3, 6))
        rang += bool(alarms_in(pictures, count(0, 60), ViewState())[1])
    print(f"thermal: {rang} of 30 fires rang within 5 minutes")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1:] == ["fit"]:
        halves = zip(examples(among_lights=False), examples(among_lights=True), strict=True)
        np.savez(WEIGHTS, **fit(*map(np.concatenate, halves)))
    else:
        chance = np.random.default_rng(1)
        measure_real_nights()
        for each in [*TRAIN, MEASURE[1], MEASURE[3]]:
            measure_fires(chance, each, 2 * round(len(each.files()) / 16))
        measure_drawn(chance)
