"""LPIPS-VGG with its real weights, and the part of it that a prepared set carries for training."""

from importlib.util import find_spec
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from oahuman.files import write_atomically
from oahuman.networks.hub import fetch

TRUNK = "timm/vgg16.tv_in1k"
CARRIED_FILE = "perceptual.safetensors"
CARRIED_BLOCKS = ((0, 2), (5, 7), (10, 12, 14))
"""The places of the first three blocks' convolutions in VGG-16."""


def trunk_weights() -> dict[str, Tensor]:
    """VGG-16's convolutions, named `<place>.weight` and `<place>.bias`."""
    with safe_open(fetch(TRUNK) / "model.safetensors", "pt") as file:
        names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
        return {name.removeprefix("features."): file.get_tensor(name) for name in names}


def write_carried(prepared: Path) -> None:
    package = find_spec("lpips")
    assert package and package.origin
    weighings = torch.load(Path(package.origin).parent / "weights/v0.1/vgg.pth", "cpu")
    trunk, carried = trunk_weights(), {}
    for block, places in enumerate(CARRIED_BLOCKS):
        carried[f"weighings.{block}.weight"] = weighings[f"lin{block}.model.1.weight"]
        for order, place in enumerate(places):
            layer = 2 * order + (block > 0)
            for part in ("weight", "bias"):
                carried[f"blocks.{block}.{layer}.{part}"] = trunk[f"{place}.{part}"]
    halved = {name: weight.half().contiguous() for name, weight in carried.items()}
    write_atomically(prepared / CARRIED_FILE, save(halved))
