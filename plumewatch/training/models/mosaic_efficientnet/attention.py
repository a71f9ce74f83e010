"""Grad-CAM, by which the paper rectifies its detections: one counts only if the network looked at the smoke."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from plumewatch.training.models.mosaic_efficientnet.network import Mosaic
from plumewatch.vision.imaging.arrays import Plane
from plumewatch.vision.imaging.boxes import Box


def attend(network: Mosaic, channels: Tensor) -> tuple[Plane, Plane]:
    """For a batch of one: the cells' scores, and how much each place in the frame raised the best of them."""
    with torch.no_grad():
        features = network.features(channels)
    logits = network.logits(features.requires_grad_())
    [gradient] = torch.autograd.grad(logits.max(), features)
    attention = (gradient.mean(dim=(2, 3), keepdim=True) * features).sum(dim=1).relu()
    return logits[0].detach().sigmoid().cpu().numpy(), attention[0].detach().cpu().numpy()


def lies_on(attention: Plane, boxes: Sequence[Box]) -> bool:
    """Whether its strongest place overlaps a box."""
    rows, columns = attention.shape
    y, x = (int(index) for index in np.unravel_index(attention.argmax(), attention.shape))
    return bool(attention.max() > 0) and any(map(Box.of_pixels(x, y, 1, 1, columns, rows).overlaps, boxes))
