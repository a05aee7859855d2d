"""LPIPS between pictures of a person on white."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import UInt8

from oahuman.evaluation.metrics.pictures import differing
from oahuman.networks.blocks import Maps
from oahuman.networks.hub import quickly
from oahuman.networks.lpips_vgg import Perceptual
from oahuman.networks.network import channels_last

Picture = UInt8[np.ndarray, "h w 3"]

_STRIDE = 16
_MARGIN = 32
"""Pixels of white kept about a person. The figure is then within 2% of the whole picture's."""


class Lpips:
    def __init__(self, device: torch.device | str = "cpu") -> None:
        self._device = torch.device(device)
        self._network = channels_last(Perceptual.pretrained()).to(device)

    @torch.inference_mode()
    def __call__(self, made: Sequence[Picture], truth: Picture) -> list[float]:
        """Each picture's distance from the truth. The white that they all share is skipped."""
        darkest = np.minimum.reduce([*made, truth])
        window = tuple(
            slice(span.start // _STRIDE * _STRIDE, -(-span.stop // _STRIDE) * _STRIDE)
            if span.stop
            else span
            for span in differing(darkest, np.full_like(truth, 255), _MARGIN)
        )
        share = truth[window].size / truth.size
        with quickly(self._device):
            true, distance = self._features(truth[window]), self._network.distance
            return [share * float(distance(self._features(one[window]), true)) for one in made]

    def _features(self, picture: Picture) -> list[Maps]:
        pixels = torch.tensor(picture, device=self._device)
        return self._network.features(pixels[None].permute(0, 3, 1, 2) / 255)
