"""Makes the DINOv2 that ships: `python -m plumewatch.training.verifier.backbone`. Nothing in it is trained here."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from plumewatch.training.export.model_folder import export_network
from plumewatch.vision.inference.verifier import BACKBONE, SIDE_PX

SOURCE = "vit_small_patch14_reg4_dinov2.lvd142m"
DEPTHS = (5, 8)
"""Of 12 layers. The last four tell smoke no better, and cost a third of the time."""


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


def compress_weights(path: Path) -> None:
    """In place, to a byte each. Activations stay in floats: a ViT's have outliers that eight bits cannot hold."""
    model = onnx.load(path)
    graph, stored = model.graph, {one.name: one for one in model.graph.initializer}
    for name in [node.input[1] for node in graph.node if node.op_type == "MatMul" and node.input[1] in stored]:
        weights = numpy_helper.to_array(stored[name])
        scale = np.abs(weights).max(axis=0) / 127
        parts = {
            f"{name}_bytes": (np.round(weights / scale) + 128).astype(np.uint8),
            f"{name}_scale": scale,
            f"{name}_zero": np.full(len(scale), 128, np.uint8),
        }
        graph.initializer.remove(stored[name])
        graph.initializer.extend(numpy_helper.from_array(array, part) for part, array in parts.items())
        graph.node.insert(0, helper.make_node("DequantizeLinear", list(parts), [name], axis=1))
    onnx.save(model, path)


if __name__ == "__main__":
    export_network(Backbone().eval(), (3, SIDE_PX, SIDE_PX), BACKBONE, {})
    compress_weights(BACKBONE)
