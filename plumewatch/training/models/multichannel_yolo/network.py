"""The network of `multichannel-yolo`: YOLOv8n as far as stride 16, with one head, behind a stem that subtracts."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel, yaml_model_load
from ultralytics.utils import LOGGER

from plumewatch.training.models.default.networks import CENTRE, RARE_LOGIT, SPREAD, Network, corners_of, rows_of
from plumewatch.vision.channels.data_models import COLOURS, DATA_MODELS
from plumewatch.vision.inference.detector import OVERCONFIDENCE

STRIDE_8, STRIDE_16 = 4, 6
"""The layers of YOLOv8's backbone that end those stages."""
LIGHTING_CELL, LIGHTING_REACH = 8, 4
DARK, FAINT = 32, 8
"""In grey levels."""
SLOWNESS = 4
"""The short memory takes in a tenth of each frame, so it differs little from the long one."""


class MultichannelYolo(Network):
    """Rows are cx, cy, w, h and score, for an input of any size that 16 divides.

    The deeper stages would see far past a training crop, and so meet on whole frames what they never learnt from.
    """

    heads = 2

    def __init__(self, data_model: str) -> None:
        super().__init__()
        self._has_memory = "long" in DATA_MODELS[data_model]
        self.names = (*COLOURS, *("short", "long", "short less long") * self._has_memory)
        LOGGER.setLevel("WARNING")
        layout = yaml_model_load("yolov8n.yaml")  # type: ignore[no-untyped-call]
        layout["backbone"] = layout["backbone"][: STRIDE_16 + 1]
        layout["head"] = [
            [-1, 1, "nn.Upsample", [None, 2, "nearest"]],
            [[-1, STRIDE_8], 1, "Concat", [1]],
            [-1, 3, "C2f", [256]],
            [[-1], 1, "Detect", ["nc"]],
        ]
        yolo: Any = DetectionModel(layout, ch=len(self.names), nc=1, verbose=False)  # type: ignore[no-untyped-call]
        *layers, detect = yolo.model
        # The stem has halved the picture already.
        layers[0].conv.stride = (1, 1)
        self.to_fine = nn.Sequential(*layers[: STRIDE_8 + 1])
        self.to_coarse, self.merge = nn.Sequential(*layers[STRIDE_8 + 1 : STRIDE_16 + 2]), layers[-1]
        self.for_boxes, self.box_head = detect.cv2[0][:-1], detect.cv2[0][-1]
        self.for_scores, self.head = detect.cv3[0][:-1], detect.cv3[0][-1]
        for module in self.modules():
            if isinstance(module, Conv):
                # SiLU loses accuracy in int8.
                module.act = nn.ReLU()
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, RARE_LOGIT)
        with torch.no_grad():
            # Most plumes are a few cells wide.
            self.box_head.bias.copy_(-0.5 * torch.arange(detect.reg_max).repeat(4))

    def levels(self, channels: Tensor) -> Tensor:
        """Faint smoke is two grey levels between blue and its memories, which YOLO is slow to find unaided."""
        halved = functional.avg_pool2d(channels.float(), 2)
        colours = (halved[:, :3] - CENTRE) / SPREAD
        if not self._has_memory:
            return colours
        # In logarithms, a change of exposure is the same everywhere.
        blue, short, long = torch.split((CENTRE + DARK) * (halved[:, 2:] + DARK).log(), 1, dim=1)
        change = torch.cat([blue - short, blue - long, SLOWNESS * (short - long)], dim=1)
        return torch.cat([colours, 2.5 * functional.softsign((change - _lighting(change)) / FAINT)], dim=1)

    def cells(self, levels: Tensor) -> Tensor:
        fine = self.to_fine(levels.to(self.head.weight.dtype))
        merged = self.merge(torch.cat([self.to_coarse(fine), fine], dim=1))
        scores, boxes = self.for_scores(merged), self.for_boxes(merged)
        return torch.cat([self.head(scores), self.box_head(boxes)], dim=1).float()

    def corners(self, cells: Tensor) -> Tensor:
        """Each side's distance is the mean of a distribution over whole cells, as in Ultralytics' own head."""
        sides = [side.softmax(dim=1) for side in torch.split(cells[:, 1:], self.box_head.out_channels // 4, dim=1)]
        steps = torch.arange(self.box_head.out_channels // 4, device=cells.device).view(-1, 1, 1)
        return corners_of(torch.stack([(side * steps).sum(dim=1) for side in sides], dim=1))

    def answer(self, cells: Tensor) -> Tensor:
        return rows_of(self.corners(cells), cells[:, :1] / OVERCONFIDENCE)


def _lighting(change: Tensor) -> Tensor:
    """Its mean over a wide surround, drawn towards the median so that one cloud does not shift it."""

    def surround(cells: Tensor) -> Tensor:
        return functional.avg_pool2d(cells, 2 * LIGHTING_REACH + 1, 1, LIGHTING_REACH, count_include_pad=False)

    cells = functional.avg_pool2d(change, LIGHTING_CELL)
    usual = surround(cells)
    for _ in range(2):
        usual = usual + surround((cells - usual).clamp(-FAINT / 2, FAINT / 2))
    return functional.interpolate(usual, scale_factor=LIGHTING_CELL, mode="bilinear")
