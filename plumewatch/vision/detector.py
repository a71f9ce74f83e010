"""A model ready to run: a screen over the whole frame, and optionally YOLO on what that finds."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plumewatch.vision.arrays import Channels, Plane
from plumewatch.vision.boxes import Detection
from plumewatch.vision.data_models import DATA_MODELS
from plumewatch.vision.decoding import distinct, mosaic_detections, yolo_detections
from plumewatch.vision.errors import ModelError
from plumewatch.vision.manifest import DEFAULT_MODEL, Manifest, model_folder
from plumewatch.vision.pictures import Picture
from plumewatch.vision.runtimes import Network, Runtime, open_network
from plumewatch.vision.sizing import letterboxed, stretched
from plumewatch.vision.windows import cut_window, window_round

MOST_CANDIDATES = 6
WEAKEST_OPINION = 0.02


@dataclass(frozen=True, slots=True)
class Findings:
    detections: tuple[Detection, ...]
    grid: Plane | None
    """The mosaic's smoke probability for each cell of the frame."""


class Detector:
    def __init__(self, model: str = DEFAULT_MODEL, runtime: Runtime = Runtime.AUTO, threads: int = 0) -> None:
        folder = model_folder(model)
        self.manifest = manifest = Manifest.read(folder)
        self._names = DATA_MODELS[manifest.data_model]
        self._screen = self._open(folder / manifest.screen.file, runtime, threads)
        self._confirm = manifest.confirm and self._open(folder / manifest.confirm.file, runtime, threads)

    def detect(self, channels: Channels, picture: Picture) -> Findings:
        grid, candidates = self.candidates(channels)
        detections = [self._second_opinion(found, channels, picture) for found in candidates[:MOST_CANDIDATES]]
        return Findings(tuple(distinct(detections)), grid)

    def candidates(self, channels: Channels) -> tuple[Plane | None, list[Detection]]:
        """The screen's grid, if it has one, and what it finds, the best first."""
        threshold, (height, width) = self.manifest.candidate_threshold, self._screen.input_shape[2:]
        if self.manifest.screen.output == "mosaic":
            grid = _run(self._screen, stretched(channels, height, width) if height and width else channels)
            return grid, mosaic_detections(grid, threshold)
        padded, (left, top, right, bottom) = letterboxed(channels, height, width)
        rows = _run(self._screen, padded)[[0, 1, 2, 3, 4 + self.manifest.screen.smoke_class]]
        rows[:2] -= [[left], [top]]
        found = yolo_detections(rows, right - left, bottom - top, threshold)
        return None, distinct(one for one in found if one.box.area)

    def _second_opinion(self, candidate: Detection, channels: Channels, picture: Picture) -> Detection:
        if not (self._confirm and self.manifest.confirm):
            return candidate
        _, height, width = channels.shape
        window, size = window_round(candidate.box, width, height), self.manifest.confirm.size
        # Decoding the whole frame pays only where the window would otherwise be enlarged.
        native = picture.native if window.width * width < size and picture.width > width else None
        output = _run(self._confirm, cut_window(channels, self._names, window, size, native))
        for opinion in yolo_detections(output, size, size, WEAKEST_OPINION):
            if (box := opinion.box.outside(window)).overlaps(candidate.box):
                return Detection(box.clipped(), math.sqrt(candidate.score * opinion.score))
        return Detection(candidate.box, math.sqrt(candidate.score * WEAKEST_OPINION))

    def _open(self, path: Path, runtime: Runtime, threads: int) -> Network:
        network = open_network(path, runtime, threads)
        shape = network.input_shape
        if len(shape) != 4:
            raise ModelError(f"{path} must take batch x channels x height x width, but takes {shape}.")
        if shape[1] not in {None, len(self._names)}:
            raise ModelError(
                f"{path} takes {shape[1]} channels, but its manifest's data model "
                f"'{self.manifest.data_model}' has {len(self._names)}."
            )
        return network


def _run(network: Network, channels: Channels) -> Plane:
    return network(channels if network.takes_bytes else channels.astype(np.float32) / 255)
