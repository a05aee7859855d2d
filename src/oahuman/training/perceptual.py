"""LPIPS on the first three blocks of VGG-16: the perceptual loss of Eq. 9 and 13."""

from itertools import pairwise
from pathlib import Path

import torch
from jaxtyping import Float
from safetensors.torch import load_file
from torch import Tensor, nn

from oahuman.networks.blocks import imagenet_standardised
from oahuman.networks.lpips_vgg import CARRIED_FILE

BLOCKS = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256))


class Perceptual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        for widths in BLOCKS:
            layers: list[nn.Module] = [nn.MaxPool2d(2)] if self.blocks else []
            for inputs, outputs in pairwise(widths):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)]
            self.blocks.append(nn.Sequential(*layers))
        self.weighings = nn.ModuleList(nn.Conv2d(w[-1], 1, 1, bias=False) for w in BLOCKS)
        self.requires_grad_(False)

    @classmethod
    def load(cls, prepared: Path) -> "Perceptual":
        """From a prepared set, so that training downloads nothing."""
        perceptual = cls()
        perceptual.load_state_dict(load_file(prepared / CARRIED_FILE))
        return perceptual

    def forward(
        self, made: Float[Tensor, "batch 3 h w"], truth: Float[Tensor, "batch 3 h w"]
    ) -> Float[Tensor, ""]:
        """The mean distance between pictures that run from 0 to 1."""
        made, truth = (
            imagenet_standardised(picture).contiguous(memory_format=torch.channels_last)
            for picture in (made, truth.detach())
        )
        distance = made.new_zeros(())
        for block, weighing in zip(self.blocks, self.weighings, strict=True):
            made, truth = block(made), block(truth)
            difference = _unit(made) - _unit(truth)
            distance = distance + weighing(difference * difference).float().mean()
        return distance


def _unit(features: Tensor) -> Tensor:
    length = torch.linalg.vector_norm(features, dim=1, keepdim=True, dtype=torch.float32)
    return features * (1 / (length + 1e-4)).to(features.dtype)
