"""LPIPS-VGG with its real weights, and the part of it that a prepared set carries for training."""

from importlib.metadata import distribution
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from oahuman.files import write_atomically
from oahuman.networks.hub import fetch

TRUNK = "timm/vgg16.tv_in1k"
LPIPS_FILE = "lpips/weights/v0.1/vgg.pth"
CARRIED_FILE = "perceptual.safetensors"
CARRIED_BLOCKS = ((0, 2), (5, 7), (10, 12, 14))
"""The places of the first three blocks' convolutions in VGG-16."""


def trunk_weights() -> dict[str, Tensor]:
    """VGG-16's convolutions, named `<place>.weight` and `<place>.bias`."""
    with safe_open(fetch(TRUNK) / "model.safetensors", "pt") as file:
        names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
        return {name.removeprefix("features."): file.get_tensor(name) for name in names}


def channel_weights() -> dict[str, Tensor]:
    """LPIPS's own weights, from its package. Their format is too old to load any other way."""
    path = str(distribution("lpips").locate_file(LPIPS_FILE))
    return torch.load(path, "cpu", weights_only=False)


def write_carried(prepared: Path) -> None:
    trunk, weighings, carried = trunk_weights(), channel_weights(), {}
    for block, places in enumerate(CARRIED_BLOCKS):
        carried[f"weighings.{block}.weight"] = weighings[f"lin{block}.model.1.weight"]
        for order, place in enumerate(places):
            layer = 2 * order + (block > 0)
            for part in ("weight", "bias"):
                carried[f"blocks.{block}.{layer}.{part}"] = trunk[f"{place}.{part}"]
    halved = {name: weight.half().contiguous() for name, weight in carried.items()}
    write_atomically(prepared / CARRIED_FILE, save(halved))
