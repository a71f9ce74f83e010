"""The default detector's two networks. Both take uint8 channels, and score a cell for every 8x8 pixels.

Plain 3x3 convolutions only: in int8 they outrun depthwise ones with a fraction of their arithmetic.
"""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from plumewatch.training.data.samples import CELL_PX
from plumewatch.training.data.scenes import NAMES

BACKBONE = "resnet18.a1_in1k"
CENTRE, SPREAD = 128, 64
RARE_LOGIT = -4


def conv_layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = kernel // 2 * dilation if kernel % 2 else 0
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def smoke_head(inputs: int, outputs: int) -> nn.Conv2d:
    head = nn.Conv2d(inputs, outputs, 1)
    assert head.bias is not None
    nn.init.constant_(head.bias[:1], RARE_LOGIT)
    return head


def merged(fine: Tensor, coarse: Tensor) -> Tensor:
    return fine + functional.interpolate(coarse, size=fine.shape[2:])


class Network(nn.Module):
    head: nn.Conv2d
    heads = 1
    """How many of its convolutions, counted from the last, stay in floats."""
    names = NAMES
    """Of its levels."""

    def levels(self, channels: Tensor) -> Tensor:
        """What the first convolution sees."""
        return (channels.to(self.head.weight.dtype) - CENTRE) / SPREAD

    def features(self, levels: Tensor) -> Tensor:
        raise NotImplementedError

    def answer(self, cells: Tensor) -> Tensor:
        """What the manifest calls its output."""
        raise NotImplementedError

    def cells(self, levels: Tensor) -> Tensor:
        """Each cell's logit of smoke, and then whatever else the network says of it."""
        cells: Tensor = self.head(self.features(levels)).float()
        return cells

    def corners(self, cells: Tensor) -> Tensor:
        """The x0, y0, x1, y1 of each cell's box, counted in cells."""
        raise NotImplementedError

    def forward(self, channels: Tensor) -> Tensor:
        return self.answer(self.cells(self.levels(channels)))


class DenseMosaic(Network):
    """A smoke probability for every cell of a frame of any size. It sees about as far as a training crop is wide."""

    def __init__(self) -> None:
        super().__init__()
        self.to_fine = nn.Sequential(
            conv_layer(len(NAMES), 32, 4, 4), conv_layer(32, 32), conv_layer(32, 48, stride=2), conv_layer(48, 48)
        )
        self.to_coarse = nn.Sequential(
            conv_layer(48, 64, stride=2), conv_layer(64, 64), conv_layer(64, 64, dilation=2), conv_layer(64, 48, 1)
        )
        self.merge, self.head = conv_layer(48, 32), smoke_head(32, 1)

    def features(self, levels: Tensor) -> Tensor:
        fine = self.to_fine(levels)
        features: Tensor = self.merge(merged(fine, self.to_coarse(fine)))
        return features

    def answer(self, cells: Tensor) -> Tensor:
        return cells[:, 0].sigmoid()


class WindowYolo(Network):
    """A score and a box from every cell of a close-up, on half a ResNet-18. Rows are cx, cy, w, h, score."""

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        donor: Any = timm.create_model(BACKBONE, pretrained=pretrained)
        colour_filters = donor.conv1.weight.detach()
        stem = nn.Conv2d(len(NAMES), len(colour_filters), 7, stride=2, padding=3, bias=False)
        with torch.no_grad():
            # The difference channels start with shuffled copies of the filters that saw brightness.
            grey_filters = colour_filters.sum(dim=1)
            extra = [0.3 * grey_filters[torch.randperm(len(grey_filters))] for _ in NAMES[3:]]
            stem.weight.copy_(torch.cat([colour_filters, torch.stack(extra, dim=1)], dim=1))
        self.to_fine = nn.Sequential(stem, donor.bn1, donor.act1, donor.maxpool, donor.layer1, donor.layer2)
        self.to_coarse = nn.Sequential(donor.layer3[0], conv_layer(256, 64, 1))
        self.lateral, self.merge, self.head = conv_layer(128, 64, 1), conv_layer(64, 64), smoke_head(64, 5)

    def features(self, levels: Tensor) -> Tensor:
        fine = self.to_fine(levels)
        features: Tensor = self.merge(merged(self.lateral(fine), self.to_coarse(fine)))
        return features

    def corners(self, cells: Tensor) -> Tensor:
        return corners_of(2 * functional.softplus(cells[:, 1:]) - 0.25)

    def answer(self, cells: Tensor) -> Tensor:
        return rows_of(self.corners(cells), cells[:, :1])


def corners_of(reach: Tensor) -> Tensor:
    """From how far each cell's box reaches from the cell's centre: left, up, right and down."""
    down, across = (torch.arange(length, device=reach.device) + 0.5 for length in reach.shape[2:])
    centres = torch.stack(torch.meshgrid(across, down, indexing="xy"))
    return torch.cat([centres - reach[:, :2], centres + reach[:, 2:]], dim=1)


def rows_of(corners: Tensor, logits: Tensor) -> Tensor:
    first, last = torch.split(CELL_PX * corners.flatten(2), 2, dim=1)
    return torch.cat([(first + last) / 2, last - first, logits.flatten(2).sigmoid()], dim=1)
