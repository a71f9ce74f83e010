"""The default detector's two networks. Both take uint8 channels, and start from ImageNet."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import Detect
from ultralytics.utils.loss import v8DetectionLoss

from plumewatch.training.learner import yolo_targets
from plumewatch.training.samples import CELL_PX, CROP_PX, WINDOW_PX, Sample
from plumewatch.training.scenes import NAMES
from plumewatch.vision.boxes import Box

# No squeeze-and-excite: that pools over the whole input, so crops and whole frames would behave differently.
BACKBONE = "efficientnet_lite0.ra_in1k"
NECK_WIDTH = 48


def _conv(inputs: int, outputs: int, kernel: int = 1, groups: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = kernel // 2 * dilation
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding, groups=groups, dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Trunk(nn.Module):
    """EfficientNet as far as stride 16, giving features at strides 8 and 16."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        donor: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        colour_filters = donor.conv_stem.weight.detach()
        stem = nn.Conv2d(len(NAMES), len(colour_filters), 3, stride=2, padding=1, bias=False)
        with torch.no_grad():
            # The difference channels start with shuffled copies of the filters that saw brightness.
            grey_filters = colour_filters.sum(dim=1)
            extra = [0.3 * grey_filters[torch.randperm(len(grey_filters))] for _ in NAMES[3:]]
            stem.weight.copy_(torch.cat([colour_filters, torch.stack(extra, dim=1)], dim=1))
            stem.weight[:, 3:] += 0.02 * torch.randn_like(stem.weight[:, 3:])
        self.to_fine = nn.Sequential(stem, donor.bn1, *donor.blocks[:3])
        self.to_coarse = nn.Sequential(donor.blocks[3], _conv(80, NECK_WIDTH))
        self.lateral = _conv(40, NECK_WIDTH)
        self.merge = nn.Sequential(_conv(NECK_WIDTH, NECK_WIDTH, 3, groups=NECK_WIDTH), _conv(NECK_WIDTH, NECK_WIDTH))

    def forward(self, channels: Tensor) -> list[Tensor]:
        fine = self.to_fine((channels.float() - 128) / 56)
        coarse = self.to_coarse(fine)
        spread = functional.interpolate(coarse, scale_factor=2.0)[:, :, : fine.shape[2], : fine.shape[3]]
        return [self.merge(self.lateral(fine) + spread), coarse]


class Network(nn.Module):
    """`forward` is what gets exported; `loss` is what gets trained."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.trunk = Trunk(pretrained=pretrained)

    def loss(self, features: list[Tensor], samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """The batch's loss, and each sample's highest score where there is surely no smoke."""
        raise NotImplementedError


class DenseMosaic(Network):
    """A smoke probability for every 8x8 cell of a frame of any size."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__(pretrained=pretrained)
        self.head = nn.Conv2d(NECK_WIDTH, 1, 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -4)

    def forward(self, channels: Tensor) -> Tensor:
        return torch.sigmoid(self.head(self.trunk(channels)[0]))[:, 0]

    def loss(self, features: list[Tensor], samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        logits = self.head(features[0]).flatten(1)
        smoke, clear = (
            torch.from_numpy(np.stack(grids)).flatten(1).to(logits.device)
            for grids in zip(*map(_cell_weights, samples), strict=True)
        )
        has_smoke = smoke.sum(dim=1) > 0
        missed, invented = functional.softplus(-logits), functional.softplus(logits)
        # Each plume counts the same, whatever its size.
        per_cell = ((missed * smoke).sum(dim=1) / smoke.sum(dim=1).clamp(min=1e-6)).mean() * 0.5
        per_cell = per_cell + (invented * clear).sum(dim=1).mean() / 16
        # Detection acts on peaks, so train those directly: the best cell on smoke, the worst one off it.
        best = logits.masked_fill(smoke == 0, -30).amax(dim=1)
        worst = logits.masked_fill(clear == 0, -30).amax(dim=1)
        per_peak = (functional.softplus(-best) * has_smoke).mean() + functional.softplus(worst).mean()
        return per_cell + per_peak, worst.detach().sigmoid()


def _known_cells(unknown: Sequence[Box], cells: int) -> np.ndarray:
    known = np.ones((cells, cells), np.float32)
    for box in unknown:
        x0, y0, x1, y1 = box.grown(0.25 / cells, 0.25 / cells).clipped().pixels(cells, cells)
        known[y0:y1, x0:x1] = 0
    return known


def _cell_weights(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """How much each cell counts as smoke (most in a box's middle), and whether it counts as clear."""
    cells = CROP_PX // CELL_PX
    centres = (np.arange(cells, dtype=np.float32) + 0.5) / cells
    smoke, clear = np.zeros((cells, cells), np.float32), _known_cells(sample.unknown, cells)
    for box in sample.boxes:
        across = np.abs(centres - box.centre[0]) / (box.width / 2 + 0.51 / cells)
        down = np.abs(centres - box.centre[1]) / (box.height / 2 + 0.51 / cells)
        smoke = np.maximum(smoke, np.outer((1 - down**2).clip(0), (1 - across**2).clip(0)).astype(np.float32))
    return smoke, clear * (smoke == 0)


class WindowYolo(Network):
    """Ultralytics' detection head and loss on the same kind of trunk. Rows are cx, cy, w, h, score."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__(pretrained=pretrained)
        head: Any = Detect(nc=1, reg_max=8, ch=(NECK_WIDTH, NECK_WIDTH))
        self.head = head
        self.head.stride = torch.tensor([8.0, 16.0])
        self.head.export = True
        for branch in self.head.cv3:
            nn.init.constant_(branch[-1].bias, -4)

    def forward(self, channels: Tensor) -> Tensor:
        boxes: Tensor = self.head(self.trunk(channels))
        return boxes

    def loss(self, features: list[Tensor], samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        predictions = self.head(features)
        # YOLO's loss cannot skip a region, so a window with no box and an unknown part stays out of it.
        whole = [index for index, one in enumerate(samples) if one.boxes or not one.unknown]
        targets = yolo_targets((samples[index].boxes for index in whole), features[0].device)
        gains = SimpleNamespace(box=1.5, cls=0.5, dfl=0.4)
        as_ultralytics: Any = SimpleNamespace(args=gains, model=[self.head], parameters=self.parameters)
        chosen = predictions | {name: predictions[name][whole] for name in ("boxes", "scores")}
        parts, _ = v8DetectionLoss(as_ultralytics, tal_topk=6)(chosen, targets)
        # YOLO's score estimates overlap, which is low for a vague plume. This term makes it say "smoke or not".
        scores = predictions["scores"].flatten(1)
        counts = torch.from_numpy(np.stack([_counted_anchors(one) for one in samples])).to(scores.device)
        peaks = scores.masked_fill(counts == 0, -30).amax(dim=1)
        has_smoke = torch.tensor([float(bool(one.boxes)) for one in samples], device=peaks.device)
        verdict = functional.binary_cross_entropy_with_logits(peaks, has_smoke)
        return parts.sum() / len(samples) + 3 * verdict, peaks.detach().sigmoid() * (1 - has_smoke)


def _counted_anchors(sample: Sample) -> np.ndarray:
    unknown = () if sample.boxes else sample.unknown
    return np.concatenate([_known_cells(unknown, WINDOW_PX // stride).ravel() for stride in (8, 16)])
