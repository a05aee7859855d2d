"""The geometry-faithful diffusion renderer (Eq. 10–12).

What diffuses is the difference between the albedo and the fill. A noisy sheet at level t is
(1 - t) · SIGNAL · difference + t · noise, and the network predicts the clean sheet from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from oahuman.networks import Network
from oahuman.networks.blocks import (
    Attention,
    Maps,
    Residual,
    convolution,
    down_and_up,
    zeroed,
)
from oahuman.records import Covering
from oahuman.texture.consistency import Alignment, groupings
from oahuman.texture.sheet import STEPS_PER_METRE

SIGNAL = 2.0
_SIGNAL_SIGMA = 0.15
_LAST_LEVELS = {False: 0.6, True: 0.1}
"""Sampling runs from level 1 down to this, by `RendererConfig.every_level`."""

_WAVELENGTHS = (0.5, 0.16, 0.05)

Pictures = Float[Tensor, "batch 3 h w"]
Styles = Float[Tensor, "batch labels style"]


@dataclass(frozen=True)
class Condition:
    """A batch of `Sheet`s as maps of floats; colours run from 0 to 1."""

    normals: Maps
    canonical: Maps
    labels: Maps
    """One map for each `Covering`."""
    fill: Pictures
    photo: Pictures
    known: Maps
    reference: Pictures
    reference_labels: Maps

    @classmethod
    def of(cls, sheets: Mapping[str, Tensor]) -> "Condition":
        def maps(name: str, unit: float) -> Maps:
            return sheets[name].permute(0, 3, 1, 2) / unit

        def one_hot(name: str) -> Maps:
            labels = torch.arange(len(Covering), dtype=torch.uint8, device=sheets[name].device)
            return (sheets[name][..., None] == labels).permute(0, 3, 1, 2).float()

        return cls(
            maps("normals", 127),
            maps("canonical", STEPS_PER_METRE),
            one_hot("labels"),
            maps("fill", 255),
            maps("photo", 255),
            sheets["known"][:, None] / 255,
            maps("reference", 255),
            one_hot("reference_labels"),
        )

    @property
    def covered(self) -> Maps:
        return 1 - self.labels[:, :1]


class ReferenceNet(nn.Module):
    """Eq. 11: a style for each region, from the visible pixels alone."""

    def __init__(self, style: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            convolution(8, 32, 4, stride=2),
            nn.SiLU(),
            Residual(32),
            convolution(32, 64, 2, stride=2),
            Residual(64),
            convolution(64, style, 2, stride=2),
            Residual(style),
            nn.SiLU(),
        )
        self.identities = nn.Parameter(0.3 * torch.randn(len(Covering), style))
        self.mix = nn.Sequential(nn.Linear(2 * style, style), nn.SiLU())

    def forward(self, pixels: Pictures, labels: Maps) -> Styles:
        visible = 1 - labels[:, :1]
        features = self.encoder(torch.cat([4 * (pixels - 0.45) * visible, labels[:, 1:]], dim=1))
        regions = functional.avg_pool2d(torch.cat([visible, labels[:, 1:]], dim=1), 8).flatten(2)
        styles = regions / (regions.sum(dim=2, keepdim=True) + 0.5) @ features.flatten(2).mT
        whole = styles[:, :1].expand_as(styles)
        return self.mix(torch.cat([styles + self.identities, whole], dim=2))


class Fusion(nn.Module):
    """Eq. 12: each pixel's features are scaled and shifted by the style of its region."""

    def __init__(self, style: int, width: int) -> None:
        super().__init__()
        self.modulation = zeroed(nn.Linear(style, 2 * width))

    def forward(self, maps: Maps, styles: Styles, labels: Maps) -> Maps:
        regions = labels.permute(0, 2, 3, 1).flatten(1, 2)
        scale, shift = (
            (regions @ part).unflatten(1, maps.shape[2:]).permute(0, 3, 1, 2)
            for part in self.modulation(styles).chunk(2, dim=2)
        )
        return torch.addcmul(maps + shift, maps, scale)


class RenderNet(nn.Module):
    """Eq. 10: a U-Net over the whole sheet, from half its size down."""

    def __init__(self, widths: tuple[int, ...], style: int, attention: int) -> None:
        super().__init__()
        self.stem = convolution(18, widths[0], 4, stride=2)
        self.place = convolution(24, widths[0], 1)
        self.level = nn.Sequential(nn.Linear(2, 32), nn.SiLU(), zeroed(nn.Linear(32, sum(widths))))
        self.encoder = nn.ModuleList(
            nn.Sequential(*(Residual(width) for _ in range(1 + (level > 0))))
            for level, width in enumerate(widths)
        )
        self.down = nn.ModuleList(convolution(a, b, 2, stride=2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(convolution(b, a, 1) for a, b in pairwise(widths))
        self.fusion = nn.ModuleList(Fusion(style, width) for width in widths[:-1])
        self.decoder = nn.ModuleList(Residual(width) for width in widths[:-1])
        self.align_encoded = Alignment(widths[2])
        self.align_decoded = Alignment(widths[1])
        self.head = zeroed(convolution(widths[0], 4 * 6))
        self.middle = nn.Sequential(
            *(Attention(widths[-1], head_width=min(32, widths[-1])) for _ in range(attention))
        )
        self.widths = list(widths)

    def forward(
        self, inputs: Maps, given: Condition, styles: Styles, level: Tensor, aligned: Tensor
    ) -> Maps:
        biases = self.level(torch.stack([4 * (1 - level), (level == 1).float()], dim=1))
        biases = biases[..., None, None].split(self.widths, dim=1)

        def align(module: nn.Module, maps: Maps, step: int) -> Maps:
            covered, known = (m[..., ::step, ::step] for m in (given.covered, given.known))
            groups = groupings(given.canonical[..., :: step // 2, :: step // 2], covered, known)
            return module(maps, groups, covered * aligned[:, None, None, None])

        def encode(index: int, maps: Maps) -> Maps:
            maps = self.encoder[index](maps + biases[index])
            return align(self.align_encoded, maps, 8) if index == 2 else maps

        def decode(index: int, maps: Maps) -> Maps:
            step = 2 << index
            maps = self.fusion[index](maps, styles, given.labels[..., ::step, ::step])
            maps = align(self.align_decoded, maps, step) if index == 1 else maps
            return self.decoder[index](maps)

        maps = self.stem(inputs) + self.place(_waves(given.canonical))
        return functional.pixel_shuffle(self.head(down_and_up(self, maps, encode, decode)[0]), 2)


def _waves(canonical: Maps) -> Maps:
    """Canonical coordinates, fine enough to tell an eye from a brow. Left mirrors right."""
    x, y, z = canonical.permute(0, 2, 3, 1).unbind(3)
    folded = torch.stack([x.abs(), y - 1, z], dim=3)
    angles = torch.cat([folded * (2 * torch.pi / length) for length in _WAVELENGTHS], dim=3)
    coarse = torch.stack(
        [3 * x.abs(), 2 * (y - 1), 10 * z, (8 * x).tanh(), y > 1.5, y < 0.1], dim=3
    )
    return torch.cat([coarse, 0.7 * angles.sin(), 0.7 * angles.cos()], dim=3).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class RendererConfig:
    widths: tuple[int, ...] = (48, 80, 128, 160)
    """At 1/2, 1/4, 1/8 and 1/16 of the sheet's size."""
    style: int = 96
    every_level: bool = False
    """Whether it learned at low noise too. Weights of format 1 know only the levels over 0.55."""
    attention: int = 0
    """Layers at the smallest size, in which each place sees all the views."""


class Renderer(Network):
    name = "texture"
    Config = RendererConfig

    def __init__(self, config: RendererConfig) -> None:
        super().__init__(config)
        self.reference_net = ReferenceNet(config.style)
        self.render_net = RenderNet(config.widths, config.style, config.attention)

    def forward(
        self,
        given: Condition,
        noisy: Pictures,
        level: Float[Tensor, " batch"],
        aligned: Float[Tensor, " batch"],
    ) -> Pictures:
        """The clean sheet. `aligned` is 1, or 0 to switch the consistency module off."""
        covered, known = given.covered, given.known
        # The fill's borders are sharp but may be misplaced, so keeping them is a choice.
        blurred = functional.avg_pool2d(torch.cat([given.fill, covered], dim=1), 5, 1, 2)
        soft = covered * blurred[:, :3] / (blurred[:, 3:] + 1e-6)
        seen = known * (given.photo - soft)
        fill = 4 * (given.fill - 0.45) * covered
        noisy = 0.5 * noisy * covered
        if self.config.every_level:  # the input keeps its strength as the noise fades
            noisy = noisy / torch.hypot(level, _SIGNAL_SIGMA * (1 - level))[:, None, None, None]
        inputs = torch.cat(
            [given.normals, fill, 6 * seen, noisy, 2 * known, given.labels[:, 1:]], 1
        )
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        styles = self.reference_net(given.reference, given.reference_labels)
        outputs = self.render_net(inputs, given, styles, level, aligned).float()
        offset, gain, borders, copying = outputs.split([3, 1, 1, 1], dim=1)
        sharp = (1 + borders) * (1 - known) * (given.fill - soft)
        return covered * (soft * (1 + 0.3 * gain) + 0.15 * offset + sharp + (0.7 + copying) * seen)

    @torch.no_grad()
    def sample(
        self,
        given: Condition,
        steps: int,
        generator: torch.Generator,
        aligned: bool = True,
        temperature: float = 1.0,
    ) -> Pictures:
        """Predicts, adds less noise than before, and predicts again. `generator` is a CPU's."""
        made = given.fill
        ones = made.new_ones(len(made))
        last = _LAST_LEVELS[self.config.every_level]
        for level in (last ** torch.linspace(0, 1, steps)).tolist():
            noise = temperature * torch.randn(made.shape, generator=generator).to(made.device)
            noisy = diffused(made - given.fill, noise, level * ones)
            made = self(given, noisy, level * ones, aligned * ones).clamp(0, 1)
        return made


def diffused(difference: Pictures, noise: Pictures, level: Float[Tensor, " batch"]) -> Pictures:
    return torch.lerp(SIGNAL * difference, noise, level[:, None, None, None])
