"""DINOv2, frozen: its features carry over from renders to real photos."""

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model

from oahuman.networks import hub
from oahuman.networks.blocks import imagenet_standardised

NAME = "facebook/dinov2-small"
DEPTHS = (4, 7, 10, 12)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = hub.load(Dinov2Model, NAME)

    @torch.no_grad()
    def forward(self, pictures: Float[Tensor, "batch 3 h w"]) -> Float[Tensor, "batch patches n"]:
        """Each 14 px patch's features at several depths, from pictures that run from 0 to 1."""
        pictures = imagenet_standardised(pictures).to(self.model.dtype)
        with torch.autocast(pictures.device.type, enabled=False):
            states = self.model(pictures, output_hidden_states=True).hidden_states
            patches = [states[depth][:, 1:] for depth in DEPTHS]
            features = [functional.layer_norm(part, part.shape[-1:]) for part in patches]
        return torch.cat(features, dim=2).bfloat16()
