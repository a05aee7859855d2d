"""Finds the occluders that SAM took for a part of the person.

The detector names only some things, and SAM often fills in what hides a trunk. A small head on
DINOv2 looks at the masked pixels alone, and marks those that are not this person's.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, UInt8
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from oahuman.networks import Network, hub
from oahuman.networks.backbone import PATCH, WIDTH, Backbone, on_grey
from oahuman.networks.blocks import Attention, Maps, Residual, convolution, zeroed
from oahuman.perception import boxes
from oahuman.perception.pose import Mask
from oahuman.perception.segmentation import XY
from oahuman.photo.photo import Window

SIDE = 224
DEPTHS = (7, 12)
_GRID = SIDE // PATCH

LIKELY, SURE = 0.4, 0.9
"""A patch spreads as far as the first chance, and is believed if most of it passes the second."""
SMALLEST, MOST = 0.02, 0.65
"""The least that a patch, and the most that all of them, may be of the mask."""
LEAST_OUTLINE = 0.08
"""The share of a patch's rim that must be the mask's own."""


@dataclass(frozen=True)
class StraysConfig:
    width: int = 96
    layers: int = 2


class StraysNetwork(Network):
    name, Config = "strays", StraysConfig

    def __init__(self, config: StraysConfig) -> None:
        super().__init__(config)
        self.read_features = nn.Linear(len(DEPTHS) * WIDTH, config.width)
        self.read_mask = nn.Linear((PATCH // 2) ** 2, config.width)
        self.layers = nn.Sequential(
            *(Attention(config.width) for _ in range(config.layers)), nn.LayerNorm(config.width)
        )
        self.spread_out = nn.Linear(config.width, 4 * 16)
        self.read_picture = convolution(4, 16, 4, stride=2)
        self.pixel_layers = nn.Sequential(Residual(16), Residual(16))
        self.head = zeroed(convolution(16, 1, 1))

    def forward(self, features: Tensor, picture: Maps, mask: Maps) -> Float[Tensor, "batch 1 h w"]:
        """Logits, at half the picture's size."""
        patches = functional.pixel_unshuffle(functional.avg_pool2d(mask, 2), PATCH // 2)
        tokens = self.layers(self.read_features(features) + self.read_mask(patches.flatten(2).mT))
        coarse = functional.pixel_shuffle(self.spread_out(tokens).mT.unflatten(2, (_GRID, -1)), 2)
        coarse = coarse.contiguous(memory_format=torch.channels_last)
        with torch.autocast(coarse.device.type, enabled=False):
            coarse = functional.interpolate(coarse, SIDE // 2, mode="bilinear")
        pixels = torch.cat([4 * picture - 2, mask], dim=1)
        fine = self.read_picture(pixels.contiguous(memory_format=torch.channels_last))
        return self.head(self.pixel_layers(coarse + 0.3 * fine)).float() - 2


def window_about(mask: Mask) -> Window:
    """Half way to a square, so that a thin person gets more patches but is not unlike one."""
    box = boxes.of_mask(mask)
    sides = box[2:] - box[:2]
    half = 0.53 * np.sqrt(sides * sides.max()) + 1
    x0, y0, x1, y1 = map(round, [*(boxes.centre(box) - half), *(boxes.centre(box) + half)])
    return x0, y0, x1, y1


def cut(layer: np.ndarray, window: Window) -> UInt8[np.ndarray, "side side c"]:
    picture = Image.fromarray(layer * np.uint8(255) if layer.dtype == bool else layer).crop(window)
    return np.atleast_3d(np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR)))


def as_inputs(layers: UInt8[Tensor, "batch side side c"]) -> tuple[Maps, Maps]:
    """The picture on grey, and the mask, from the first four layers."""
    maps = layers.permute(0, 3, 1, 2) / 255
    mask = maps[:, 3:4].round()
    return on_grey(maps[:, :3], mask), mask


class StrayFinder:
    def __init__(self, weights: Path, device: torch.device) -> None:
        self._network = StraysNetwork.load(weights, device)
        self._backbone = Backbone.on(self._network.device)

    def __call__(self, pixels: UInt8[np.ndarray, "h w 3"], mask: Mask, vouched: XY) -> Mask:
        """The parts of `mask` to drop. None holds a point that the user has `vouched` for."""
        window = window_about(mask)
        layers = np.dstack([cut(pixels, window), cut(mask, window)])
        corner, size = np.array(window[:2]), np.subtract(window[2:], window[:2])
        cells = (vouched - corner) / size * (SIDE // 2)
        strays = believed(self.chances(layers), layers[::2, ::2, 3] > 127, cells)
        whole = Image.new("L", mask.shape[::-1])
        part = Image.fromarray(strays).convert("L").resize(size.tolist(), Image.Resampling.BILINEAR)
        whole.paste(part, window[:2])
        return mask & (np.asarray(whole) > 127)

    @torch.inference_mode()
    def chances(self, layers: UInt8[np.ndarray, "side side 4"]) -> Float[np.ndarray, "half half"]:
        picture, mask = as_inputs(torch.tensor(layers)[None].to(self._network.device))
        with hub.quickly(self._network.device):
            logits = self._network(self._backbone(picture, DEPTHS).float(), picture, mask)
        return logits[0, 0].sigmoid().cpu().numpy()


def believed(chances: Float[np.ndarray, "h w"], mask: Mask, vouched: XY) -> Mask:
    """The patches that are large and sure, with a margin so that no rim of them is left."""
    patches, count = ndimage.label(mask & (chances > LIKELY))
    grown = ndimage.maximum_filter(patches, 5)

    def area(among: Mask) -> Float[np.ndarray, " patches"]:
        return np.bincount(grown[among], minlength=count + 1)

    whole, sure, rim = area(patches > 0), area(mask & (chances > SURE)), patches == 0
    dropped = (sure > SMALLEST * mask.sum()) & (sure > whole / 2)
    # What lies wholly within the person may be a picture on their shirt.
    dropped &= area(rim & ~mask) > LEAST_OUTLINE * area(rim)
    inside = boxes.contains(np.array([0, 0, *mask.shape[::-1]]) - 1e-6, vouched)
    columns, rows = vouched[inside].astype(int).T
    dropped[[0, *grown[rows, columns]]] = False
    strays = dropped[grown]
    return strays & ((strays & mask).sum() < MOST * mask.sum())
