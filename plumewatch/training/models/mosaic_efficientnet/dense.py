"""The network of `mosaic-efficientnet`. It judges every place alike, and a cell of its grid takes its best place.

The paper's head averages the whole frame first, in which early smoke is a ten-thousandth.
"""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from plumewatch.training.data.scenes import NAMES
from plumewatch.training.models.default.networks import Network, conv_layer, merged, smoke_head
from plumewatch.training.models.mosaic_efficientnet.network import GRID
from plumewatch.vision.inference.detector import OVERCONFIDENCE

BACKBONE = "efficientnet_lite0.ra_in1k"
"""B0 without squeeze-and-excitation, which would average a training crop and a whole frame differently."""
HIDDEN, PLACES_PER_CELL = 48, 32


class DenseEfficientNet(Network):
    def __init__(self, grid: int, *, pretrained: bool) -> None:
        super().__init__()
        self.grid = grid
        donor: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        # Twice the stride, so that it costs about what the paper's 349 x 620 picture does.
        colour_filters = functional.interpolate(donor.conv_stem.weight.detach(), scale_factor=2) / 4
        stem = nn.Conv2d(len(NAMES), len(colour_filters), 6, stride=4, padding=1, bias=False)
        with torch.no_grad():
            stem.weight.mul_(0.5 * colour_filters.std() / stem.weight.std())[:, :3] = 0.5 * colour_filters
        self.to_fine = nn.Sequential(stem, donor.bn1, donor.blocks[:2])
        self.to_middle, self.to_coarse = donor.blocks[2], donor.blocks[3:5]
        widths = [stage[-1].bn3.num_features for stage in (donor.blocks[1], donor.blocks[2], donor.blocks[4])]
        self.laterals = nn.ModuleList(conv_layer(width, HIDDEN, 1) for width in widths)
        self.hidden, self.head = conv_layer(HIDDEN, HIDDEN), smoke_head(HIDDEN, 1)

    def features(self, levels: Tensor) -> Tensor:
        middle = self.to_middle(fine := self.to_fine(levels))
        fine, middle, coarse = (
            lateral(one) for lateral, one in zip(self.laterals, (fine, middle, self.to_coarse(middle)), strict=True)
        )
        hidden: Tensor = self.hidden(merged(fine, merged(middle, coarse)))
        return hidden

    def answer(self, cells: Tensor) -> Tensor:
        # Enlarged to a size that the grid divides, since ONNX cannot pool a frame of any size into one.
        places = functional.interpolate(cells, size=(GRID * PLACES_PER_CELL,) * 2)
        return (functional.max_pool2d(places, GRID * PLACES_PER_CELL // self.grid)[:, 0] / OVERCONFIDENCE).sigmoid()
