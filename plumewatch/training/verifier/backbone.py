"""Makes the DINOv2 that ships: `python -m plumewatch.training.verifier.backbone`. Nothing in it is trained here."""

from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn

from plumewatch.training.export.model_folder import export_network
from plumewatch.training.verifier.smooth_quant import quantise_linear_layers
from plumewatch.vision.imaging.arrays import Channels
from plumewatch.vision.imaging.windows import square_at
from plumewatch.vision.inference.verifier import BACKBONE, SIDE_PX, SMALLEST_PX, close_ups
from plumewatch.vision.simulator.network import views_of_a_fire
from plumewatch.vision.simulator.terrain import Terrain

SOURCE = "vit_small_patch14_reg4_dinov2.lvd142m"
DEPTHS = (5, 8)
"""Of 12 layers. The last four tell smoke no better, and cost a third of the time."""
TERRAINS = 8


class Backbone(nn.Module):
    """From uint8 RGB channels to a token for each patch, at each depth."""

    def __init__(self) -> None:
        super().__init__()
        vit: Any = timm.create_model(SOURCE, pretrained=True, img_size=SIDE_PX)
        self.vit: Any = vit
        self.mean, self.std = (255 * torch.tensor(vit.pretrained_cfg[one])[:, None, None] for one in ("mean", "std"))

    def forward(self, channels: Tensor) -> Tensor:
        levels, layers = (channels.float() - self.mean) / self.std, [depth - 1 for depth in DEPTHS]
        tokens = self.vit.forward_intermediates(
            levels, layers, norm=True, stop_early=True, output_fmt="NLC", intermediates_only=True
        )
        return torch.stack(tokens, dim=1)


def calibration_close_ups() -> list[Channels]:
    """Of simulated views, so that the backbone has seen no site that a model is judged on."""
    rng, samples = np.random.default_rng(0), []
    for seed in range(TERRAINS):
        for view in views_of_a_fire(Terrain(seed=seed), 3000, seed):
            for minute in range(0, 30, 5):
                image, side_px = view.picture(minute), rng.uniform(SMALLEST_PX, 2 * SIDE_PX)
                square = square_at((rng.random(), rng.random()), side_px, *view.lens.size)
                samples += list(close_ups([image], square))
    return samples


if __name__ == "__main__":
    export_network(Backbone().eval(), (3, SIDE_PX, SIDE_PX), BACKBONE, {})
    quantise_linear_layers(BACKBONE, calibration_close_ups())
