"""LPIPS 0.1 on VGG-16, with its authors' weights: a metric, and the loss of Eq. 9 and 13."""

from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import torch
from jaxtyping import Float
from safetensors.torch import load_file, save
from torch import Tensor, nn

from oahuman.files import write_atomically
from oahuman.networks.blocks import Maps, imagenet_standardised
from oahuman.networks.hub import fetch

TRUNK = "timm/vgg16.tv_in1k"
LPIPS_FILE = "lpips/weights/v0.1/vgg.pth"
CARRIED_FILE = "perceptual.safetensors"
WIDTHS = ((3, 64, 64), (64, 128, 128), (128, *[256] * 3), (256, *[512] * 3), (512,) * 4)
IN_TRAINING = 3
"""The blocks that a loss uses, and that a prepared set carries."""

Pictures = Float[Tensor, "batch 3 h w"]


class Perceptual(nn.Module):
    def __init__(self, blocks: int = IN_TRAINING) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()
        for widths in WIDTHS[:blocks]:
            layers: list[nn.Module] = [nn.MaxPool2d(2)] if self.blocks else []
            for inputs, outputs in pairwise(widths):
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)]
            self.blocks.append(nn.Sequential(*layers))
        self.weighings = nn.ModuleList(nn.Conv2d(w[-1], 1, 1, bias=False) for w in WIDTHS[:blocks])
        self.requires_grad_(False)

    @classmethod
    def pretrained(cls, blocks: int = len(WIDTHS)) -> "Perceptual":
        """LPIPS's own weights come from its package, in a format too old to load any other way."""
        perceptual, trunk = cls(blocks), load_file(fetch(TRUNK) / "model.safetensors")
        layers = (layer for block in perceptual.blocks for layer in block.children())
        for place, layer in enumerate(layers):
            names = layer.state_dict()
            layer.load_state_dict({name: trunk[f"features.{place}.{name}"] for name in names})
        path = str(distribution("lpips").locate_file(LPIPS_FILE))
        weighings = torch.load(path, "cpu", weights_only=False)
        for block, layer in enumerate(perceptual.weighings):
            layer.load_state_dict({"weight": weighings[f"lin{block}.model.1.weight"]})
        return perceptual

    @classmethod
    def load(cls, prepared: Path) -> "Perceptual":
        """From a prepared set, so that training downloads nothing."""
        perceptual = cls()
        perceptual.load_state_dict(load_file(prepared / CARRIED_FILE))
        return perceptual

    def forward(self, made: Pictures, truth: Pictures) -> Float[Tensor, ""]:
        """The mean distance between pictures that run from 0 to 1."""
        return self.distance(self.features(made), self.features(truth.detach()))

    def features(self, pictures: Pictures) -> list[Maps]:
        maps = imagenet_standardised(pictures).contiguous(memory_format=torch.channels_last)
        features = []
        for block in self.blocks:
            maps = block(maps)
            length = torch.linalg.vector_norm(maps, dim=1, keepdim=True, dtype=torch.float32)
            features.append(maps * (1 / (length + 1e-4)).to(maps.dtype))
        return features

    def distance(self, made: list[Maps], truth: list[Maps]) -> Float[Tensor, ""]:
        blocks = zip(self.weighings, made, truth, strict=True)
        return torch.stack([it((a - b).square()).float().mean() for it, a, b in blocks]).sum()


def write_carried(prepared: Path) -> None:
    weights = Perceptual.pretrained(IN_TRAINING).half().state_dict()
    write_atomically(prepared / CARRIED_FILE, save(weights))
