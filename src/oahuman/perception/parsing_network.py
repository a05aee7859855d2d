"""The head on frozen DINOv2 features that labels a person's garments, and guesses hidden ones."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.networks import Network
from oahuman.networks.backbone import PATCH, WIDTH
from oahuman.networks.blocks import Attention, Maps, Residual, Tokens, convolution, zeroed
from oahuman.records import CARRIED, CLOTH, LEGWEAR, Label, Pattern

GRID = (16, 22)
"""Patches across and down."""
DEPTHS = (7, 12)
CLASSES = CARRIED + 1
SWATCHES = 8
"""The colours that a hidden garment may have, beside that of the largest seen one."""


@dataclass(frozen=True)
class ParsingConfig:
    width: int = 96
    layers: int = 2
    garment_layers: int = 0
    """0 in a file of `strays`, which marks occluders alone, in a square picture on grey."""


class Prediction(NamedTuple):
    logits: Float[Tensor, "batch classes h/2 w/2"]
    coarse_logits: Float[Tensor, "batch classes 2*rows 2*columns"]
    pattern_logits: Float[Tensor, "batch patterns rows columns"]
    legwear_logits: Float[Tensor, "batch legwear"]
    colours: Float[Tensor, "batch labels swatches+1 3"]
    colour_logits: Float[Tensor, "batch labels swatches+1"]


class ParsingNetwork(Network):
    name, former_name, Config = "parsing", "strays", ParsingConfig

    def __init__(self, config: ParsingConfig) -> None:
        super().__init__(config)
        width = config.width
        self.read_features = nn.Linear(len(DEPTHS) * WIDTH, width)
        self.read_mask = nn.Linear((PATCH // 2) ** 2, width)
        self.layers = nn.Sequential(
            *(Attention(width) for _ in range(config.layers)), nn.LayerNorm(width)
        )
        self.spread_out = nn.Linear(width, 4 * 16)
        self.read_picture = convolution(4, 16, 4, stride=2)
        self.pixel_layers = nn.Sequential(Residual(16), Residual(16))
        self.head = zeroed(convolution(16, 1, 1))
        if not config.garment_layers:
            return
        self.read_more = zeroed(nn.Linear(len(DEPTHS) * WIDTH, width))
        self.read_whole = nn.Linear(WIDTH, width)
        self.garment_layers = nn.Sequential(
            *(Attention(width, head_width=width) for _ in range(config.garment_layers))
        )
        self.coarse_head = zeroed(nn.Linear(width, 4 * CLASSES + len(Pattern)))
        self.garment_head = zeroed(convolution(16, CLASSES - 1, 1))
        self.read_seen = nn.Linear(4 * CLASSES, width)
        self.summary = nn.Sequential(nn.LayerNorm(3 * width), nn.Dropout(0.3))
        self.outfit_head = zeroed(nn.Linear(3 * width, len(LEGWEAR) + len(Label) * (SWATCHES + 1)))
        greys = torch.linspace(0.08, 0.8, SWATCHES)[:, None]
        self.swatches = nn.Parameter(greys + 0.06 * torch.randn(len(Label), SWATCHES, 3))

    def forward(
        self, features: Tokens, picture: Maps, mask: Maps, rows: slice = slice(None)
    ) -> Prediction:
        """`features` start with the class token. `logits` are of those `rows` of patches alone."""
        grid = picture.shape[2] // PATCH, picture.shape[3] // PATCH
        tokens = self._tokens(features, mask) + self.read_more(features[:, 1:])
        whole = self.read_whole(features[:, :1, -WIDTH:])
        whole, tokens = self.garment_layers(torch.cat([whole, tokens], 1)).tensor_split([1], dim=1)
        heads = self.coarse_head(tokens).float().mT.unflatten(2, grid)
        coarse, patterns = (
            functional.pixel_shuffle(heads[:, : 4 * CLASSES], 2),
            heads[:, 4 * CLASSES :],
        )
        strip = [
            part.unflatten(2, (grid[0], -1))[:, :, rows].flatten(2, 3)
            for part in (picture, mask, coarse)
        ]
        pixels = self._pixels(tokens.unflatten(1, grid)[:, rows].flatten(1, 2), *strip[:2])
        fine = torch.cat([self.head(pixels) - 2, self.garment_head(pixels)], dim=1).float()
        logits = fine + _halfway(strip[2], strip[0])
        return Prediction(logits, coarse, patterns, *self._outfit(whole, tokens, coarse, picture))

    def strays(self, features: Tokens, picture: Maps, mask: Maps) -> Maps:
        """The logits of `Label.NONE`, which are all that a network without garment layers has."""
        return self.head(self._pixels(self._tokens(features, mask), picture, mask)).float() - 2

    def _tokens(self, features: Tokens, mask: Maps) -> Tokens:
        patches = functional.pixel_unshuffle(functional.avg_pool2d(mask, 2), PATCH // 2)
        read = self.read_features(features[:, 1:]) + self.read_mask(patches.flatten(2).mT)
        return self.layers(read)

    def _pixels(self, tokens: Tokens, picture: Maps, mask: Maps) -> Maps:
        spread = self.spread_out(tokens).mT.unflatten(2, (picture.shape[2] // PATCH, -1))
        coarse = _halfway(functional.pixel_shuffle(spread, 2), picture)
        pixels = torch.cat([4 * picture - 2, mask], dim=1)
        fine = self.read_picture(pixels.contiguous(memory_format=torch.channels_last))
        return self.pixel_layers(coarse + 0.3 * fine)

    def _outfit(
        self, whole: Tokens, tokens: Tokens, coarse: Maps, picture: Maps
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the whole person, the lowest part of them that shows, and the seen colours."""
        chances = (3 * coarse.detach()).softmax(dim=1)
        areas = chances.sum(dim=(2, 3))[..., None]
        cells = functional.avg_pool2d(picture, PATCH // 2).flatten(2).mT
        seen = chances.flatten(2) @ cells / (areas + 0.5)
        person = functional.avg_pool2d((0.7 - chances[:, 0]).relu(), 2)
        lowest = person * torch.linspace(0, 6, person.shape[1], device=person.device).exp()[:, None]
        lowest = functional.normalize(lowest.flatten(1), p=1)[:, None] @ tokens
        colours = self.read_seen(torch.cat([4 * seen - 1, areas.log1p() / 2], dim=2).flatten(1))
        summary = self.summary(torch.cat([whole[:, 0], lowest[:, 0], colours.relu()], dim=1))
        legwear, logits = (0.3 * self.outfit_head(summary).float()).tensor_split([len(LEGWEAR)], 1)
        cloth = slice(min(CLOTH), max(CLOTH) + 1)
        largest = seen[:, cloth].take_along_dim(areas[:, cloth].argmax(dim=1, keepdim=True), dim=1)
        copied = largest[:, None].expand(-1, len(Label), -1, -1)
        swatches = torch.cat([copied, self.swatches.expand(len(seen), -1, -1, -1)], dim=2)
        return legwear, swatches.float(), logits.unflatten(1, (len(Label), -1))


def _halfway(maps: Maps, picture: Maps) -> Maps:
    """Enlarged to half the picture's size."""
    maps = maps.contiguous(memory_format=torch.channels_last)
    with torch.autocast(maps.device.type, enabled=False):
        size = picture.shape[2] // 2, picture.shape[3] // 2
        return functional.interpolate(maps, size, mode="bilinear")
