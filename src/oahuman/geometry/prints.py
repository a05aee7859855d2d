"""Takes stripes, checks and lettering off the clothes, so that they are not read as folds.

A small network says how much of each step between neighbouring pixels is shading. The picture is
then built again from those steps alone, so the network can take relief away but never add any.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Float, UInt8
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from oahuman.mesh.solving import factorised
from oahuman.networks import Network
from oahuman.networks.blocks import Maps, UNet, convolution, zeroed
from oahuman.networks.hub import quickly
from oahuman.records import CLOTHING

BLACK = 0.04
"""Added to colours before their logarithm, so that the noise of dark cloth is not blown up."""
REACH = 50.0
"""Pixels over which a garment drifts back to the photo's own colour."""
_CELL = 8
_OVERLAP = 0.1  # a kept step this large is probably one thing in front of another

Steps = Float[Tensor, "batch 2 channels h w"]
"""To the pixel below, and to the pixel on the right."""


def logarithms(picture: UInt8[Tensor, "batch h w 3"]) -> Maps:
    return torch.log(picture.permute(0, 3, 1, 2) / 255 + BLACK)


def steps_in(maps: Maps) -> Steps:
    down, right = maps.diff(dim=2, append=maps[:, :, -1:]), maps.diff(dim=3, append=maps[..., -1:])
    return torch.stack([down, right], dim=1)


@dataclass(frozen=True)
class PrintsConfig:
    widths: Sequence[int] = (32, 48, 64)


class PrintsNetwork(Network):
    name, Config = "prints", PrintsConfig

    def __init__(self, config: PrintsConfig) -> None:
        super().__init__(config)
        self.unet = UNet(4 * 10, config.widths)
        self.head = zeroed(convolution(config.widths[0], 4 * 2))

    def forward(self, logs: Maps, visible: Maps) -> Float[Tensor, "batch 2 1 h w"]:
        """The share of each step that is shading."""
        steps = steps_in(logs * visible) * (steps_in(visible) == 0)
        light = steps.mean(dim=2, keepdim=True)
        # Shading changes the three channels alike, and ink seldom does.
        tints = (steps - light)[:, :, ::2]
        edges = torch.cat([15 * light, 40 * tints], dim=2).flatten(1, 2)
        maps = torch.cat(
            [edges * torch.rsqrt(1 + edges.abs()), (logs + 1) * visible, visible], dim=1
        )
        features = self.unet(functional.pixel_unshuffle(maps, 2))[0]
        logits = functional.pixel_shuffle(self.head(features), 2).float()
        return torch.sigmoid(logits + 2)[:, :, None]

    def remove(
        self,
        picture: UInt8[np.ndarray, "h w 3"],
        visible: Bool[np.ndarray, "h w"],
        labels: UInt8[np.ndarray, "h w"],
    ) -> UInt8[np.ndarray, "h w 3"]:
        """The picture with plain clothes. Its sides are multiples of 8."""
        plain, cloth = picture.copy(), visible & np.isin(labels, CLOTHING)
        if not cloth.any():
            return plain
        box = _about(cloth.any(axis=1)), _about(cloth.any(axis=0))
        logs = logarithms(torch.tensor(picture[box])[None].to(self.device))
        with quickly(self.device):
            shading = self(logs, torch.tensor(visible[box])[None, None].to(logs))
        ours = logs[0].permute(1, 2, 0).cpu().numpy()[cloth[box]]
        ink = _ink(ours, shading[0, :, 0].cpu().numpy(), labels[box], cloth[box])
        plain[cloth] = np.rint(255 * (np.exp(ours - ink) - BLACK).clip(0, 1))
        return plain


def _about(wanted: Bool[np.ndarray, " n"]) -> slice:
    """With a margin, in whole cells of the network's coarsest level."""
    first, last = np.flatnonzero(wanted)[[0, -1]] // _CELL
    return slice(_CELL * max(first - 2, 0), _CELL * (last + 3))


def _ink(
    logs: Float[np.ndarray, "n 3"],
    shading: Float[np.ndarray, "2 h w"],
    labels: UInt8[np.ndarray, "h w"],
    cloth: Bool[np.ndarray, "h w"],
) -> Float[np.ndarray, "n 3"]:
    """The layer whose steps, within each garment, are those that are not shading."""
    index = np.cumsum(cloth).reshape(cloth.shape) - 1
    starts, ends, kept = [], [], []
    below, beside = (np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:])
    for shares, (here, there) in zip(shading, (below, beside), strict=True):
        joined = cloth[here] & (labels[here] == labels[there])
        starts.append(index[here][joined])
        ends.append(index[there][joined])
        kept.append(shares[here][joined])
    pixels = sparse.identity(len(logs), np.float32, "csr")
    stepping = pixels[np.concatenate(ends)] - pixels[np.concatenate(starts)]
    steps, shares = stepping @ logs, np.concatenate(kept)[:, None]
    weights = 1 / (1 + np.square(shares * steps / _OVERLAP).mean(axis=1))
    weighted = stepping.T @ sparse.diags(weights)
    solver = factorised(weighted @ stepping + pixels / REACH**2)
    return solver.solve(weighted @ ((1 - shares) * steps))
