"""Layers that the networks share.

Convolutions go without normalisation: each residual branch starts at zero instead. That is faster,
and a network then acts the same on a crop as on the whole picture.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Protocol

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

Maps = Float[Tensor, "batch channels h w"]
Tokens = Float[Tensor, "batch tokens width"]
AtLevel = Callable[[int, Maps], Maps]


def zeroed[Layer: nn.Module](layer: Layer) -> Layer:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    """Keeps the variance of its input, which torch's default does not."""
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return layer


def beside(tensor: Tensor, values: Sequence[Any]) -> Tensor:
    """The values on that tensor's device. `new_tensor` would wait for all of a GPU's work."""
    return torch.tensor(values).to(tensor.device, non_blocking=True)


def imagenet_standardised(pictures: Float[Tensor, "batch 3 h w"]) -> Float[Tensor, "batch 3 h w"]:
    """Pictures from 0 to 1, as networks pretrained on ImageNet expect them."""
    statistics = beside(pictures, [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    mean, deviation = statistics[..., None, None]
    return (pictures - mean) / deviation


def doubled(maps: Maps) -> Maps:
    # Autocast would do this in single precision, at twice the cost.
    with torch.autocast(maps.device.type, enabled=False):
        return functional.interpolate(maps, scale_factor=2, mode="bilinear")


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = convolution(width, width)
        self.second = zeroed(convolution(width, width))

    def forward(self, maps: Maps) -> Maps:
        return maps + self.second(functional.silu(self.first(maps)))


class Attention(nn.Module):
    """A transformer layer."""

    def __init__(self, width: int, expansion: int = 2, head_width: int = 32) -> None:
        super().__init__()
        self.head_width = head_width
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = zeroed(nn.Linear(width, width))
        self.digest = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, expansion * width),
            nn.GELU(),
            zeroed(nn.Linear(expansion * width, width)),
        )

    def forward(self, tokens: Tokens, bias: Tensor | None = None) -> Tokens:
        """`bias` is added to the attention's logits."""
        heads = self.ask(tokens).unflatten(2, (3, -1, self.head_width)).permute(2, 0, 3, 1, 4)
        answers = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2], bias)
        tokens = tokens + self.answer(answers.transpose(1, 2).flatten(2))
        return tokens + self.digest(tokens)


class Levels(Protocol):
    """The layers between the sizes of a U-Net, and at its smallest."""

    down: nn.ModuleList
    middle: nn.Sequential
    up: nn.ModuleList


def down_and_up(levels: Levels, maps: Maps, encode: AtLevel, decode: AtLevel) -> list[Maps]:
    """A U-Net's way. It gives the decoder's features at each size, the finest first."""
    skips = [encode(0, maps)]
    for level, down in enumerate(levels.down, start=1):
        skips.append(encode(level, down(skips[-1])))
    smallest = skips.pop().permute(0, 2, 3, 1)
    features = [levels.middle(smallest.flatten(1, 2)).view_as(smallest).permute(0, 3, 1, 2)]
    for level in reversed(range(len(skips))):
        maps = 0.7 * (skips.pop() + doubled(levels.up[level](features[0])))
        features.insert(0, decode(level, maps))
    return features


class UNet(nn.Module):
    """Halves the picture at each further width; `attention` layers see all of the smallest."""

    def __init__(self, inputs: int, widths: Sequence[int], attention: int = 0) -> None:
        super().__init__()
        self.stem = convolution(inputs, widths[0])
        self.encoder = nn.ModuleList(Residual(width) for width in widths)
        self.down = nn.ModuleList(convolution(a, b, 2, stride=2) for a, b in pairwise(widths))
        self.middle = nn.Sequential(*(Attention(widths[-1]) for _ in range(attention)))
        self.up = nn.ModuleList(convolution(b, a, 1) for a, b in pairwise(widths))
        self.decoder = nn.ModuleList(Residual(width) for width in widths[:-1])

    def forward(self, maps: Maps, added: Maps | None = None) -> list[Maps]:
        """The decoder's features at each size, the finest first. `added` joins the stem's."""
        maps = self.stem(maps.contiguous(memory_format=torch.channels_last))
        return down_and_up(
            self,
            maps if added is None else maps + added,
            lambda level, maps: self.encoder[level](maps),
            lambda level, maps: self.decoder[level](maps),
        )
