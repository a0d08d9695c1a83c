"""The network in torch."""

from typing import Any

import torch
from torch import Tensor, nn

from seamwatch.vision.classify.methods.unetpp.wiring import LEVELS, top_row

PEDESTAL = 16.0
"""Added before the logarithm, so that noise in the dark stays small."""

# Rows of (weights, bias) on the logarithms of B, G and R: brightness, and two tints that exposure
# does not change. The tints are enlarged, as minerals differ in them by a few per cent.
_COLOUR = [[2 / 3, 2 / 3, 2 / 3, -9.4], [-10, 0, 10, 0], [-20, 40, -20, 0]]
_GREY = [[2, -9.4]]
_GROWTH = (1, 1.5, 2, 3, 4)


def _stage(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    # Zeros at the border would let small training crops look unlike the inside of a large tile.
    options: dict[str, Any] = {"padding": 1, "padding_mode": "replicate"} if size > stride else {}
    convolution = nn.Conv2d(inputs, outputs, size, stride, bias=False, **options)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class Network(nn.Module):
    """From (n, channels, height, width) to each head's logits, (n, classes, rows, columns)."""

    def __init__(self, channels: int, classes: int, width: int, cell: int) -> None:
        super().__init__()
        mixture = torch.tensor(_COLOUR if channels == 3 else _GREY)
        self.scaling = nn.Conv2d(channels, channels, 1).requires_grad_(False)
        self.scaling.load_state_dict(
            {"weight": mixture[:, :-1, None, None], "bias": mixture[:, -1]}
        )
        widths = [round(width * growth) for growth in _GROWTH]
        self.blocks, self.enlargers = nn.ModuleDict(), nn.ModuleDict()
        for level, wide in enumerate(widths):
            first = (
                _stage(widths[level - 1], wide, 3) if level else _stage(channels, wide, cell, cell)
            )
            self.blocks[f"{level}_0"] = nn.Sequential(*first, *_stage(wide, wide, 3))
            for column in range(1, LEVELS - level):
                name, joined = f"{level}_{column}", _stage((column + 1) * wide, wide, 1)
                self.blocks[name] = nn.Sequential(*joined, *_stage(wide, wide, 3))
                self.enlargers[name] = nn.ConvTranspose2d(widths[level + 1], wide, 2, 2)
        self.heads = nn.ModuleList(nn.Conv2d(width, classes, 1) for _ in range(LEVELS - 1))

    def pool(self, features: Tensor) -> Tensor:
        return nn.functional.max_pool2d(features, 2)

    def enlarge(self, level: int, column: int, features: Tensor) -> Tensor:
        enlarged: Tensor = self.enlargers[f"{level}_{column}"](features)
        return enlarged

    def convolve(self, level: int, column: int, inputs: list[Tensor]) -> Tensor:
        joined = torch.cat(inputs, 1) if column else inputs[0]
        features: Tensor = self.blocks[f"{level}_{column}"](joined)
        return features

    def forward(self, pixels: Tensor) -> list[Tensor]:
        nodes = top_row(self, self.scaling(torch.log(pixels + PEDESTAL)))
        return [head(node) for head, node in zip(self.heads, nodes, strict=True)]
