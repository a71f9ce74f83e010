"""Trains and measures an experiment's models. Whatever is finished is kept in its folder, and not done again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from plumewatch.core.errors import InputError
from plumewatch.core.files import replacing
from plumewatch.core.progress import Progress
from plumewatch.training.loop.trainer import load_network
from plumewatch.training.models.mosaic_efficientnet.attention import attend, lies_on
from plumewatch.training.models.mosaic_efficientnet.network import cells_under
from plumewatch.training.models.mosaic_efficientnet.task import image_of, input_of, labelled_shots
from plumewatch.training.models.multichannel_yolo.sampler import windows
from plumewatch.training.models.multichannel_yolo.task import WINDOW_PX_BY_BUDGET
from plumewatch.training.models.task import Fit, batch_of, best_device
from plumewatch.training.recipe import Recipe, train
from plumewatch.vision.datasets.inputs import Distances, distances_for
from plumewatch.vision.datasets.splits import refuse_leaks
from plumewatch.vision.datasets.versions import digest_of
from plumewatch.vision.evaluation.replay import replay_all
from plumewatch.vision.evaluation.report import BoxFigures, Report, box_figures, evaluate
from plumewatch.vision.inference.detector import Detector
from plumewatch.vision.inference.manifest import Manifest, digest_of_model
from plumewatch.vision.inference.presets import Budget, Preset
from plumewatch.vision.labels.records import LabelledSequence, Split

Figures = TypeVar("Figures")


@dataclass(frozen=True)
class FramePrediction:
    """What paper B's network made of one frame."""

    has_smoke: bool
    score: float
    is_attended: bool
    cells: list[float]
    cells_on_box: list[float] | None
    """The scores of the cells that overlap a box, if the frame has one."""


class Lab:
    def __init__(
        self,
        sequences: Sequence[LabelledSequence],
        folder: Path,
        budget: Budget,
        settings: dict[str, Any],
        distances: Distances,
        progress: Progress,
    ) -> None:
        refuse_leaks(sequences)
        self.training, self.validation, test = (
            tuple(one for one in sequences if one.split is split) for split in Split
        )
        if not self.training or not (self.validation or test):
            raise InputError("Experiments need sites to train on, and others in a `val` or a `test` split.")
        self.validation, self.test = self.validation or test, test or self.validation
        self.folder, self.budget, self.settings = folder, budget, settings
        self._distances, self._progress = distances, progress
        self._tested_on = digest_of(self.validation + self.test)[:8]

    @property
    def has_distances(self) -> bool:
        return all(self._distances(one) is not None for one in (*self.training, *self.validation, *self.test))

    def model(self, network: str, data_model: str = "", **more: object) -> Path:
        preset = Preset.of(network, data_model, budget=self.budget, **self.settings, **more)
        notes = ["unaugmented"] * (not preset.augment) + ["searched"] * bool(preset.trials)
        name = "_".join([network, preset.data_model, *notes])

        def progress(step: str, done: int, total: int) -> None:
            self._progress(f"{name}: {step}", done, total)

        train(Recipe(preset, self.training, self.folder / name, name, distances=self._distances, progress=progress))
        return self.folder / name

    def replayed(self, model: Path) -> Report:
        """Whole test sequences in order, at full resolution, with the channels made as they go."""

        def measure() -> Report:
            detector = Detector(str(model))
            replays = replay_all(detector, self.test, self._distances, f"{model.name}: Replaying", self._progress)
            return evaluate(detector.manifest, replays)

        return self._kept(model, "replay", TypeAdapter(Report), measure)

    def on_windows(self, model: Path) -> BoxFigures:
        """On the validation sequences' windows, which are the same for every model."""

        def measure() -> BoxFigures:
            detector, rng, pictures = Detector(str(model)), np.random.default_rng(0), []
            data_model = detector.manifest.data_model
            for done, one in enumerate(self.validation):
                self._progress(f"{model.name}: Windows", done, len(self.validation))
                cut = windows(
                    rng,
                    one,
                    data_model,
                    WINDOW_PX_BY_BUDGET[self.budget],
                    0,
                    distances_for(one, data_model, self._distances),
                )
                pictures += [(window.boxes, detector.candidates(window.channels)[1]) for window in cut]
            return box_figures(pictures)

        return self._kept(model, "windows", TypeAdapter(BoxFigures), measure)

    def predictions(self, model: Path) -> list[FramePrediction]:
        def measure() -> list[FramePrediction]:
            preset, weights, device = Manifest.read(model).preset, model / "mosaic.safetensors", best_device()
            assert preset
            network: Any = load_network(Fit("mosaic", preset, (), weights), weights).to(device)
            predictions, shots = [], labelled_shots(self.test)
            for done, shot in enumerate(shots):
                self._progress(f"{model.name}: Grad-CAM", done, len(shots))
                (frame, sequence), (grid, attention) = (
                    shot,
                    attend(network, batch_of([input_of(image_of(shot))], device)),
                )
                on_box = grid[cells_under(frame.boxes, len(grid)) > 0].tolist() if frame.marks else None
                is_attended = frame.has_smoke and lies_on(attention, sequence.nearest_boxes(frame.time_s))
                predictions.append(
                    FramePrediction(frame.has_smoke, float(grid.max()), is_attended, grid.ravel().tolist(), on_box)
                )
            return predictions

        return self._kept(model, "predictions", TypeAdapter(list[FramePrediction]), measure)

    def _kept(self, model: Path, what: str, kind: TypeAdapter[Figures], measure: Callable[[], Figures]) -> Figures:
        file = self.folder / "figures" / f"{digest_of_model(model)[:8]}-{what}-{self._tested_on}.json"
        if not file.exists():
            with replacing(file) as partial:
                partial.write_bytes(kind.dump_json(measure()))
        return kind.validate_json(file.read_bytes())
