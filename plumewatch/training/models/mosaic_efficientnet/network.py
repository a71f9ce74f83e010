"""The paper's network: a backbone, one hidden layer, and a sigmoid for each cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn

from plumewatch.vision.imaging.arrays import Plane
from plumewatch.vision.imaging.boxes import Box
from plumewatch.vision.inference.presets import Tuning

SIZE, GRID = (349, 620), 7
BACKBONES = {
    "b0": "efficientnet_b0.ra_in1k",
    "b1": "efficientnet_b1.ft_in1k",
    "b2": "efficientnet_b2.ra_in1k",
    "b3": "efficientnet_b3.ra2_in1k",
    "inception": "inception_v3.tv_in1k",
    "mobilenet": "mobilenetv2_100.ra_in1k",
}


class Mosaic(nn.Module):
    """`name` is `mosaic-` or `plain-`, and then a backbone. A plain one has a single cell, the whole frame."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, tuning: Tuning, *, pretrained: bool) -> None:
        super().__init__()
        kind, _, backbone = name.partition("-")
        self.cells = GRID if kind == "mosaic" else 1
        trunk: Any = timm.create_model(BACKBONES[backbone], pretrained=pretrained, num_classes=0)
        self.backbone = trunk
        last = nn.Linear(tuning.hidden, self.cells**2)
        # About the share of cells that hold smoke.
        nn.init.constant_(last.bias, -3.5 if self.cells > 1 else -0.6)
        hidden = nn.Linear(trunk.num_features, tuning.hidden)
        self.head = nn.Sequential(hidden, nn.ReLU(), nn.Dropout(tuning.dropout), last)
        for buffer, key in (("mean", "mean"), ("spread", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(trunk.pretrained_cfg[key]).view(1, 3, 1, 1))

    def features(self, channels: Tensor) -> Tensor:
        features: Tensor = self.backbone.forward_features((channels.float() - self.mean) / self.spread)
        return features

    def logits(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(features.mean(dim=(2, 3)))
        return logits.view(-1, self.cells, self.cells)

    def forward(self, channels: Tensor) -> Tensor:
        return torch.sigmoid(self.logits(self.features(channels)))


def cells_under(boxes: Sequence[Box], cells: int) -> Plane:
    """1 for each cell that overlaps a box."""
    grid = [[Box.of_pixels(x, y, 1, 1, cells, cells) for x in range(cells)] for y in range(cells)]
    return np.array([[any(map(cell.overlaps, boxes)) for cell in row] for row in grid], np.float32)
