"""A model ready to run: a screen over the whole frame, and optionally YOLO on what that finds."""

import copy
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from plumewatch.core.errors import ModelError
from plumewatch.vision.channels.data_models import DATA_MODELS, SCREEN_PIXELS
from plumewatch.vision.imaging.arrays import Channels, Pixels, Plane
from plumewatch.vision.imaging.boxes import Detection
from plumewatch.vision.imaging.pictures import Picture
from plumewatch.vision.imaging.resize import letterboxed, stretched
from plumewatch.vision.imaging.windows import cut_window, window_round
from plumewatch.vision.inference.manifest import DEFAULT_MODEL, Manifest, NetworkFile, model_folder
from plumewatch.vision.inference.odds import log_odds, score_of
from plumewatch.vision.inference.postprocess import distinct, mosaic_detections, yolo_detections
from plumewatch.vision.inference.runtimes import Network, Runtime, open_network
from plumewatch.vision.inference.verifier import open_backbone
from plumewatch.vision.tracking.policy import Policy

MOST_CANDIDATES = 6
WEAKEST_OPINION, WEAKEST_AGREED, SURE = 0.002, 0.2, 0.8
OVERCONFIDENCE = 3.0


@dataclass(frozen=True, slots=True)
class Findings:
    detections: tuple[Detection, ...]
    grid: Plane | None
    """The mosaic's smoke probability for each cell of the frame."""


class Detector:
    def __init__(self, model: str = DEFAULT_MODEL, runtime: Runtime = Runtime.AUTO) -> None:
        # Frames are worked on side by side, and OpenCV's own threads would only fight over the same cores.
        cv2.setNumThreads(1)
        folder, self.runtime = model_folder(model), runtime.resolved()
        self.folder = folder
        self.manifest = manifest = Manifest.read(folder)
        self._names = DATA_MODELS[manifest.data_model]
        self._screen = self._open(folder, manifest.screen)
        self._confirm = self._open(folder, manifest.confirm) if manifest.confirm else None
        self.policy = Policy.of(manifest, folder)
        # Also for a model of the default kind that has no verifier yet, so that one can be fitted on its replays.
        self.takes_snapshots = bool(manifest.verifier or manifest.learns_nuisances)
        if manifest.verifier:
            open_backbone(self.runtime)

    def under(self, policy: Policy) -> "Detector":
        """The same networks, deciding otherwise."""
        other = copy.copy(self)
        other.policy = policy
        return other

    def warm_up(self) -> None:
        """Runs the networks that only smoke calls on, so that the first fire need not wait for them to compile."""
        verifier = open_backbone(self.runtime) if self.manifest.verifier else None
        for network in filter(None, [self._confirm, verifier]):
            if all(shape := network.input_shape[1:]):
                _run(network, np.zeros(np.array(shape), np.uint8))

    def image_for_health(self, picture: Picture) -> Pixels:
        """From the pixels that detection decodes anyway, but never enlarged."""
        image = picture.reduced(self.manifest.pixels_for(picture.width, picture.height))
        return Picture.from_pixels(image).reduced(SCREEN_PIXELS)

    def image_of(self, picture: Picture) -> Pixels:
        """At the size that this model works at."""
        return picture.resized(self.manifest.pixels_for(picture.width, picture.height))

    def detect(self, channels: Channels) -> Findings:
        grid, candidates = self.candidates(channels)
        detections = candidates[:MOST_CANDIDATES]
        if self._confirm and self.manifest.confirm:
            detections = _confirmed(self._confirm, self.manifest.confirm.size, detections, channels)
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

    def _open(self, folder: Path, files: NetworkFile) -> Network:
        path = folder / ((self.runtime is Runtime.CUDA and files.gpu_file) or files.file)
        network = open_network(path, self.runtime)
        shape = network.input_shape
        if len(shape) != 4:
            raise ModelError(f"{path} must take batch x channels x height x width, but takes {shape}.")
        if shape[1] not in {None, len(self._names)}:
            raise ModelError(
                f"{path} takes {shape[1]} channels, but its manifest's data model "
                f"'{self.manifest.data_model}' has {len(self._names)}."
            )
        return network


def _confirmed(network: Network, size: int, candidates: list[Detection], channels: Channels) -> list[Detection]:
    detections: list[Detection] = []
    for candidate in candidates:
        # A large plume breaks into many candidates, and one look at it will do.
        if not any(one.score >= SURE and one.box.holds(*candidate.box.centre) for one in detections):
            detections.append(_second_opinion(network, size, candidate, channels))
    return [one for one in detections if one.score >= WEAKEST_AGREED]


def _second_opinion(network: Network, size: int, candidate: Detection, channels: Channels) -> Detection:
    _, height, width = channels.shape
    window = window_round(candidate.box, width, height)
    output = _run(network, cut_window(channels, window, size))
    opinions = (
        Detection(one.box.outside(window), one.score) for one in yolo_detections(output, size, size, WEAKEST_OPINION)
    )
    opinion = next(
        (one for one in opinions if one.box.overlaps(candidate.box)), Detection(candidate.box, WEAKEST_OPINION)
    )
    # The mean of both networks' log-odds, tempered, since both are too sure on a new site.
    odds = (log_odds(candidate.score) + log_odds(opinion.score)) / 2
    return Detection(opinion.box.clipped(), score_of(odds / OVERCONFIDENCE))


def _run(network: Network, channels: Channels) -> Plane:
    return network(channels if network.takes_bytes else channels.astype(np.float32) / 255)
