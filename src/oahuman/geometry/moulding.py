"""Turns a network's few numbers for each pixel into a whole ray of occupancy logits.

A convolution cannot easily say "2 cm in front of this body" in cosines of absolute depth. So the
logits are a cosine series of the network's own, plus the body's field blurred by several amounts
and weighted by the network: a blur moves the surface outward, and its slope moves it along the ray.
"""

from functools import cache

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from oahuman import fof
from oahuman.geometry.rays import DEPTHS, Volume

BLURS = ((0.004, 56), (0.009, 40), (0.018, 24), (0.036, 12))
"""Each blur's radius in picture heights, and the terms that it leaves worth keeping."""
FREE_TERMS = 24
CONTROLS = 2 * len(BLURS) + FREE_TERMS
DEPTH_PER_HEIGHT = 4.0
"""About how many units of z span the same distance as the picture's height."""

Controls = Float[Tensor, "batch controls h w"]


class Mould:
    """The blurred fields of one batch of bodies."""

    def __init__(self, body: Float[Tensor, "batch h w terms"]) -> None:
        height, width = body.shape[1:3]
        self.fields = []
        for radius, terms in BLURS:
            down, across = (_blur(size, radius * height, body.device) for size in (height, width))
            field = (down @ body[..., :terms].flatten(2)).unflatten(2, (width, terms))
            self.fields.append(across @ field)

    def __call__(self, controls: Controls) -> Volume:
        """Controls of zero give the body, a little inflated."""
        controls = controls.float().permute(0, 2, 3, 1)
        gains, slopes, free = controls.tensor_split([len(BLURS), 2 * len(BLURS)], dim=3)
        # In single precision whatever the networks run in: depths must be right to a millimetre.
        with torch.autocast(controls.device.type, enabled=False):
            own, *bases = _synthesis(controls.device)
            logits = free.flatten(0, 2) @ own - 6
            for index, field in enumerate(self.fields):
                resting = 1.0 if index < 2 else 0.0
                gain, slope = gains[..., index, None] + resting, slopes[..., index, None]
                logits.addmm_((field * gain).flatten(0, 2), bases[2 * index])
                logits.addmm_((field * slope).flatten(0, 2), bases[2 * index + 1])
        return logits.unflatten(0, controls.shape[:3])


@cache
@torch.inference_mode(False)
def _blur(size: int, radius: float, device: torch.device) -> Float[Tensor, "size size"]:
    places = torch.arange(size, device=device)
    weights = torch.exp(-((places[:, None] - places) / radius).square() / 2)
    weights[weights < 1e-6] = 0  # denormal numbers are slow
    return weights / weights[size // 2].sum()


@cache
@torch.inference_mode(False)
def _synthesis(device: torch.device) -> list[Float[Tensor, "terms steps"]]:
    rows = [1.5 * fof.basis(DEPTHS, FREE_TERMS)]
    rows[0][:, 0] = 6
    for radius, terms in BLURS:
        reach = radius * DEPTH_PER_HEIGHT
        fading = np.exp(-((np.pi / 2 * np.arange(terms) * reach) ** 2) / 2)
        slope = (fof.basis(DEPTHS - 1e-3, terms) - fof.basis(DEPTHS + 1e-3, terms)) / 2e-3
        rows += [8 * fading * fof.basis(DEPTHS, terms), 8 * reach * fading * slope]
    return [torch.tensor(it.T, dtype=torch.float32, device=device) for it in rows]
