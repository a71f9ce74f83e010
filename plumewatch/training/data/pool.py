"""Samples kept on the training device, fed by other processes and read by several networks."""

import multiprocessing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from plumewatch.core.errors import InputError
from plumewatch.training.data.samples import CELL_PX, SIDES, TARGETS, cell_targets, samples_of, scenes_of
from plumewatch.training.data.scenes import places_in_scene
from plumewatch.training.models.task import Fit
from plumewatch.vision.datasets.inputs import Sizing
from plumewatch.vision.inference.runtimes import usable_cores
from plumewatch.vision.labels.records import LabelledSequence

SMOKE_SHARE = 0.42
CAPACITY_ON_CPU, CAPACITY_ON_GPU, SHARE_OF_GPU = 3000, 60_000, 0.5
UNSEEN, EASIEST, HARDEST = 0.25, 0.02, 0.6
"""How often a sample without smoke is drawn. The cap keeps a wrong label from taking over."""
STOCKED_AT, MOST_STOCKING_SCENES = 1 / 8, 1500
SampleBatch = dict[str, tuple[Tensor, Tensor, Tensor]]
"""For each kind of sample: channels; cell targets; and the two sequences that each sample came from."""


@dataclass
class _Feed(IterableDataset[SampleBatch]):
    seed: int
    sequences: list[LabelledSequence]
    kinds: set[str]
    scenes: int
    plain_share: float
    sizing: Sizing
    data_model: str

    def __iter__(self) -> Iterator[SampleBatch]:
        if worker := get_worker_info():
            cv2.setNumThreads(1)
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        scenes = scenes_of(rng, self.sequences, self.plain_share, self.sizing, self.data_model)
        numbers, places = _numbers(self.sequences), places_in_scene(self.data_model)
        while True:
            fresh, delivery = list(islice(scenes, self.scenes)), {}
            for kind in sorted(self.kinds):
                if cut := [(one, scene) for scene in fresh for one in samples_of(rng, scene, kind)]:
                    delivery[kind] = (
                        torch.from_numpy(np.stack([one.channels[places] for one, _ in cut])),
                        torch.from_numpy(np.stack([cell_targets(one) for one, _ in cut])),
                        torch.tensor([[numbers[one.site, one.name] for one in scene.sources] for _, scene in cut]),
                    )
            yield delivery


def _numbers(sequences: Sequence[LabelledSequence]) -> dict[tuple[str, str], int]:
    """From 1, since 0 marks an empty slot."""
    return {(one.site, one.name): number for number, one in enumerate(sequences, 1)}


class Pool:
    """Two shelves, with smoke and without. On each, the oldest sample gives way."""

    def __init__(self, depth: int, side: int, capacity: int, device: torch.device) -> None:
        self.capacity, self.taken_in = capacity, [0, 0]
        self.channels = torch.empty(2 * capacity, depth, side, side, dtype=torch.uint8, device=device)
        self.targets = torch.empty(2 * capacity, TARGETS, side // CELL_PX, side // CELL_PX, device=device)
        self.sources = torch.zeros(2 * capacity, 2, dtype=torch.long, device=device)
        self.readers: list[Reader] = []

    def add(self, channels: Tensor, targets: Tensor, sources: Tensor) -> None:
        slots = []
        for is_clear in (targets[:, 0].amax(dim=(1, 2)) == 0).tolist():
            slots.append(is_clear * self.capacity + self.taken_in[is_clear] % self.capacity)
            self.taken_in[is_clear] += 1
        places = torch.tensor(slots).to(self.channels.device, non_blocking=True)
        for kept, fresh in [(self.channels, channels), (self.targets, targets), (self.sources, sources)]:
            kept[places] = fresh.to(kept.device, non_blocking=True)
        for reader in self.readers:
            reader.difficulty.index_fill_(0, places, UNSEEN)


class Reader:
    """One network's batches. It dwells on the samples without smoke that the network got wrong."""

    def __init__(self, pool: Pool, allowed: Tensor, size: int) -> None:
        self._pool, self._allowed, self._size, self._with_smoke = pool, allowed, size, round(size * SMOKE_SHARE)
        self.difficulty = torch.zeros(2 * pool.capacity, device=allowed.device)
        pool.readers.append(self)

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """Slots, channels and cell targets; those with smoke come first."""
        pool, weights = self._pool, (self._usable() * self.difficulty).view(2, -1)
        smoke, clear = _draw(weights[0], self._with_smoke), _draw(weights[1], self._size - self._with_smoke)
        slots = torch.cat([smoke, clear + pool.capacity])
        return slots, pool.channels[slots].contiguous(memory_format=torch.channels_last), pool.targets[slots]

    def note(self, slots: Tensor, false_scores: Tensor) -> None:
        clear = slice(self._with_smoke, None)
        self.difficulty.index_copy_(0, slots[clear], (false_scores[clear] + EASIEST).clamp(max=HARDEST))

    def stock(self) -> int:
        """How many it has on its emptier shelf."""
        return int(self._usable().view(2, -1).sum(dim=1).min())

    def _usable(self) -> Tensor:
        return self._allowed[self._pool.sources].all(dim=1)


def _draw(weights: Tensor, count: int) -> Tensor:
    """Not `multinomial`, which waits for the GPU. In whole numbers, so that a weight of 0 is never drawn."""
    totals = (weights * 1000).long().cumsum(0)
    return torch.searchsorted(totals, torch.randint(2**62, [count], device=weights.device) % totals[-1], right=True)


class SampleLoader:
    def __init__(
        self, rng: np.random.Generator, fits: Sequence[Fit], device: torch.device, scenes: int, wanted: int
    ) -> None:
        """Each refresh brings the samples of `scenes` scenes. The largest fit holds the sequences of all the others."""
        sequences, data_model = list(max(fits, key=lambda fit: len(fit.sequences)).sequences), fits[0].preset.data_model
        kinds, depth = {fit.sample_kind for fit in fits}, len(places_in_scene(data_model))
        capacity, feeders = CAPACITY_ON_CPU, 0
        if device.type == "cuda":
            slot_bytes = 2 * depth * sum(SIDES[kind] ** 2 for kind in kinds)
            capacity = min(CAPACITY_ON_GPU, int(SHARE_OF_GPU * torch.cuda.mem_get_info()[0]) // slot_bytes)
            feeders = usable_cores() - 1
        self._numbers, self._scenes, self._device = _numbers(sequences), scenes, device
        self._pools = {kind: Pool(depth, SIDES[kind], min(capacity, wanted), device) for kind in kinds}
        plain_share = 0.5 if fits[0].is_tuning else 0.1
        feed = _Feed(int(rng.integers(2**62)), sequences, kinds, scenes, plain_share, fits[0].sizing, data_model)
        context = None
        if feeders:
            # Each feeder would otherwise import torch, one after another.
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([__name__])
        self._deliveries = iter(
            DataLoader(feed, None, num_workers=feeders, pin_memory=bool(feeders), multiprocessing_context=context)
        )

    def reader(self, fit: Fit, size: int) -> Reader:
        allowed = torch.zeros(max(self._numbers.values()) + 1, dtype=torch.bool)
        allowed[[self._numbers[one.site, one.name] for one in fit.sequences]] = True
        return Reader(self._pools[fit.sample_kind], allowed.to(self._device), size)

    def refresh(self) -> None:
        self._take_in()
        # A GPU's shelves are too long to run bare, and counting there would make it wait.
        if self._device.type == "cpu":
            self.stock(0)

    def stock(self, share: float = STOCKED_AT) -> None:
        """Fill the shelves until every reader may read over that share of each."""
        readers = [(reader, pool.capacity) for pool in self._pools.values() for reader in pool.readers]
        for _ in range(MOST_STOCKING_SCENES // self._scenes):
            if all(reader.stock() > share * capacity for reader, capacity in readers):
                return
            self._take_in()
        if not all(reader.stock() for reader, _ in readers):
            raise InputError("These sequences are too short to learn from: a plume is known by how it changes.")

    def _take_in(self) -> None:
        for kind, samples in next(self._deliveries).items():
            self._pools[kind].add(*samples)
