"""Visibility-guided coarse completion (VGCC, Eq. 1–2): visible pixels and a body → a field."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import nn

from oahuman.geometry.inputs import BODY_CHANNELS, PHOTO_CHANNELS
from oahuman.geometry.moulding import CONTROLS, Controls
from oahuman.networks.blocks import Maps, UNet, convolution, zeroed


class Coarse(NamedTuple):
    controls: Controls
    features: list[Maps]
    """The finest first; the supervisor guides these (Eq. 4)."""


class Completion(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(PHOTO_CHANNELS + BODY_CHANNELS, widths, attention=2)
        self.head = zeroed(convolution(widths[0], CONTROLS, 1))

    def forward(self, photo: Maps, body: Maps, outfit: Maps | None = None) -> Coarse:
        features = self.unet(torch.cat([photo, body], dim=1), outfit)
        return Coarse(0.25 * self.head(features[0]), features)
