"""DINOv2, frozen: its features carry over from renders to real photos."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from oahuman.networks import hub
from oahuman.networks.blocks import Maps, imagenet_standardised

NAME = "facebook/dinov2-small"
PATCH, WIDTH = 14, 384
DEPTHS = (4, 7, 10, 12)

_in_use: WeakValueDictionary[torch.device, "Backbone"] = WeakValueDictionary()


def on_grey(picture: Maps, visible: Maps) -> Maps:
    return 0.5 + visible * (picture - 0.5)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = hub.load(Dinov2Model, NAME)

    @classmethod
    def on(cls, device: torch.device) -> "Backbone":
        """The one copy that the stages share."""
        if (backbone := _in_use.get(device)) is None:
            backbone = _in_use[device] = cls().to(device, hub.quick_dtype(device))
        return backbone

    @classmethod
    def for_training(cls) -> "Backbone":
        cuda = torch.cuda.is_available()
        return cls().to(torch.bfloat16 if cuda else hub.quick_dtype(torch.device("cpu")))

    def forward(
        self, pictures: Float[Tensor, "batch 3 h w"], depths: Sequence[int] = DEPTHS
    ) -> Float[Tensor, "batch patches n"]:
        """Each patch's features at several depths, from pictures that run from 0 to 1."""
        return self.tokens(pictures, depths)[:, 1:]

    @torch.no_grad()
    def tokens(
        self, pictures: Float[Tensor, "batch 3 h w"], depths: Sequence[int]
    ) -> Float[Tensor, "batch 1+patches n"]:
        """The same, after the class token's."""
        pictures = imagenet_standardised(pictures).to(self.model.dtype)
        with torch.autocast(pictures.device.type, enabled=False):
            states = self.model(pictures, output_hidden_states=True).hidden_states
            features = [functional.layer_norm(states[depth], [WIDTH]) for depth in depths]
        return torch.cat(features, dim=2).bfloat16()
