"""LPIPS 0.1 on the whole of VGG-16, with its authors' weights."""

from collections.abc import Sequence

import numpy as np
import torch
from jaxtyping import Float, UInt8
from torch import Tensor
from torch.nn import functional

from oahuman.evaluation.metrics.pictures import differing
from oahuman.networks.hub import imagenet_input, quick_dtype
from oahuman.networks.lpips_vgg import CARRIED_BLOCKS, channel_weights, trunk_weights

Picture = UInt8[np.ndarray, "h w 3"]

_BLOCKS = (*CARRIED_BLOCKS, (17, 19, 21), (24, 26, 28))
_STRIDE = 16
_MARGIN = 32
"""Pixels of white kept about a person. The figure is then within 2% of the whole picture's."""


class Lpips:
    def __init__(self, device: torch.device | str = "cpu") -> None:
        self._device = torch.device(device)
        self._dtype = quick_dtype(self._device)
        self._trunk = {name: self._placed(part) for name, part in trunk_weights().items()}
        self._weighings = [part.to(device) for _, part in sorted(channel_weights().items())]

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
        true = self._features(truth[window])
        share = truth[window].size / truth.size
        return [share * self._distance(self._features(one[window]), true) for one in made]

    def _features(self, picture: Picture) -> list[Float[Tensor, "1 c h w"]]:
        maps, features = self._placed(imagenet_input(picture)), []
        for index, block in enumerate(_BLOCKS):
            maps = functional.max_pool2d(maps, 2) if index else maps
            for place in block:
                weights = self._trunk[f"{place}.weight"], self._trunk[f"{place}.bias"]
                maps = functional.conv2d(maps, *weights, padding=1).relu_()
            features.append(functional.normalize(maps.float(), dim=1, eps=1e-10))
        return features

    def _distance(self, made: list[Tensor], truth: list[Tensor]) -> float:
        return sum(
            float((one - other).square_().mean(dim=(0, 2, 3)) @ weighing.flatten())
            for one, other, weighing in zip(made, truth, self._weighings, strict=True)
        )

    def _placed(self, tensor: Tensor) -> Tensor:
        layout = torch.channels_last if tensor.ndim == 4 else torch.preserve_format
        return tensor.to(self._device, self._dtype, memory_format=layout)
