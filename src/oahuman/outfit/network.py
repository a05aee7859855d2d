"""The network that completes the labels over the body map, from those that a photo shows."""

from dataclasses import dataclass

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.nn import functional

from oahuman.networks import Network
from oahuman.networks.blocks import UNet, convolution, zeroed
from oahuman.records import LEGWEAR, Label
from oahuman.wear.bodymap import COLUMNS, ROWS
from oahuman.wear.garments import POSSIBLE

LabelMaps = Float[Tensor, "batch labels rows columns"]

FORBIDDEN = -30.0
"""Added to a logit."""
GUESSED = (Label.HAIR, Label.SKIN, Label.TOP, Label.TIGHTS, Label.SHOES)
"""May be worn though the photo does not show them, as may one of `LEGWEAR`."""
_PLACE = 8


@dataclass(frozen=True)
class OutfitConfig:
    widths: tuple[int, ...] = (16, 32, 48, 64)
    attention: int = 2


class OutfitNetwork(Network):
    name, Config = "outfit", OutfitConfig

    def __init__(self, config: OutfitConfig) -> None:
        super().__init__(config)
        self.places = nn.Parameter(0.02 * torch.randn(_PLACE + len(Label), ROWS, COLUMNS // 2))
        self.read = convolution(3 * len(Label) + len(LEGWEAR) + _PLACE + 2, config.widths[0], 1)
        self.unet = UNet(config.widths[0], config.widths, config.attention)
        self.head = zeroed(convolution(config.widths[0], len(Label) + 2, 1))

    def forward(
        self, votes: LabelMaps, legwear: Int[Tensor, " batch"], worn: Bool[Tensor, "batch labels"]
    ) -> LabelMaps:
        """Logits. `legwear` counts within `LEGWEAR`, and only the labels in `worn` can result."""
        votes = votes * worn[..., None, None]
        marked = torch.cat([votes.sum(dim=1, keepdim=True), votes[:, 1:]], dim=1)
        # What goes round the body, or is alike on both sides, should not take many layers.
        rings = marked.sum(dim=3, keepdim=True)
        rings = (rings / (rings[:, :1] + 1)).expand_as(marked)
        places = 5 * torch.cat([self.places, self.places.flip(2)], dim=2).expand(
            len(votes), -1, -1, -1
        )
        kinds = functional.one_hot(legwear, len(LEGWEAR))[..., None, None].expand(
            -1, -1, ROWS, COLUMNS
        )
        rows, columns = (torch.linspace(-2, 2, n, device=votes.device) for n in (ROWS, COLUMNS))
        axes = torch.stack(torch.meshgrid(rows, columns.abs() - 1, indexing="ij"))
        parts = [2 * marked, marked.flip(3), 2 * rings, kinds, places[:, :_PLACE]]
        inputs = torch.cat([*parts, axes.expand(len(votes), -1, -1, -1)], dim=1)
        features = self.unet(self.read(inputs.contiguous(memory_format=torch.channels_last)))[0]
        logits, own, round_about = self.head(features).float().split([len(Label), 1, 1], dim=1)
        logits = logits + places[:, _PLACE:] + (4 + own) * votes + (2 + round_about) * rings
        possible = torch.tensor(POSSIBLE.T[..., None], device=votes.device) & worn[..., None, None]
        return logits + FORBIDDEN * ~possible
